"""Child processes. Each has its own process group, and is ended by that group's id."""

import os
import signal
import subprocess
import tempfile
import tty
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

from ucbench import paths
from ucbench.lab import console


def end_group(process: "subprocess.Popen[bytes]") -> None:
    """Asks first, so that a client can log out."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)


def text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def ending(status: int, errors: str) -> str:
    how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
    return ": ".join([how, *errors.strip().splitlines()[-1:]])


class TerminalClient:
    """A console's client on a raw pseudo-terminal, which many of them need.

    It has no controlling terminal, so a prompt for a password fails instead of waiting.
    """

    def __init__(
        self, label: str, words: Sequence[str], environment: Mapping[str, str] | None = None
    ) -> None:
        # Left running after we are killed, it would hold the BMC's only console.
        ends_with_us = [paths.program("setpriv", "util-linux"), "--pdeathsig", "TERM", "--"]
        self._label, self._last_output, self._patience = label, b"", 0
        self._terminal, inner = os.openpty()
        tty.setraw(inner)
        os.set_blocking(self._terminal, False)
        self._errors = tempfile.TemporaryFile()
        with open(inner, "r+b", buffering=0) as their_end:
            self._process = subprocess.Popen(
                [*ends_with_us, *words], env=environment, start_new_session=True,
                stdin=their_end, stdout=their_end, stderr=self._errors,
            )
        self._reader = console.BackgroundReader(self._receive)

    def _receive(self) -> bytes | None:
        # Its own children may keep the terminal open after it has gone.
        exited = self._process.poll() is not None
        data = console.receive(self._terminal)
        if data is None or exited and not data:
            self._patience = max(self._patience, 1)
            return None
        self._last_output = (self._last_output + data)[-200:]
        return data

    def read(self) -> bytes | None:
        return self._reader.read()

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # The next read reconnects, and the caller sends again.
            os.write(self._terminal, data)

    def close(self) -> str:
        """Gives it `_patience` seconds to exit by itself."""
        try:
            self._reader.stop()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(self._patience)
        finally:
            end_group(self._process)
            os.close(self._terminal)
        with self._errors:
            # Through `ssh -tt`, the BMC's own complaint comes as console output.
            errors = text_of(self._errors) or self._last_output.decode(errors="replace")
        return f"{self._label} {ending(self._process.returncode, errors)}"
