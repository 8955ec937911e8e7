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


class TerminalChild:
    """A console client on a raw pseudo-terminal, which many of them need.

    It has no controlling terminal, so a prompt for a password fails instead of waiting.
    """

    def __init__(self, words: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        # Left running after we are killed, it would hold the BMC's only console.
        ends_with_us = [paths.program("setpriv", "util-linux"), "--pdeathsig", "TERM", "--"]
        self._terminal, inner = os.openpty()
        tty.setraw(inner)
        os.set_blocking(self._terminal, False)
        self._errors = tempfile.TemporaryFile()
        with open(inner, "r+b", buffering=0) as their_end:
            self.process = subprocess.Popen(
                [*ends_with_us, *words], env=environment, start_new_session=True,
                stdin=their_end, stdout=their_end, stderr=self._errors,
            )

    def receive(self, size: int = console.READ_SIZE) -> bytes | None:
        # Its own children may keep the terminal open after it has gone.
        exited = self.process.poll() is not None
        data = console.receive(self._terminal, size)
        return None if exited and not data else data

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # The next read reconnects, and the caller sends again.
            os.write(self._terminal, data)

    def close(self, patience: float = 0) -> str:
        """Gives it `patience` seconds to exit by itself. Returns its standard error."""
        try:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
        finally:
            end_group(self.process)
            os.close(self._terminal)
        with self._errors:
            return text_of(self._errors)
