"""A server's console through `ipmitool sol activate`."""

import os
import re
import select
import subprocess
import tempfile
import time
import tty
from contextlib import suppress

from ucbench import terminal
from ucbench.errors import Failure
from ucbench.lab.bmc import COMMAND_SECONDS, Bmc, last_line
from ucbench.lab.console import READ_SIZE, Closed

_GREETING = re.compile(rb"\[SOL Session operational[^\n]*\n")
_LEAVE = b"~."
_RECONNECT_SECONDS = 180
_SILENCE_SECONDS = 5
# IPMI 2.0's Get Payload Activation Status: a capacity, then a bit for each open session.
_SOL_STATUS = ("raw", "0x06", "0x4a", "0x01")


class _Session:
    """ipmitool expects a terminal. It also ends when that closes, even if we were killed."""

    def __init__(self, bmc: Bmc) -> None:
        self._terminal, inner = os.openpty()
        tty.setraw(inner)
        os.set_blocking(self._terminal, False)
        with tempfile.TemporaryFile() as errors, open(inner, "r+b", buffering=0) as their_end:
            self._process = subprocess.Popen(
                [*bmc.command, "sol", "activate"], env=bmc.environment, start_new_session=True,
                stdin=their_end, stdout=their_end, stderr=errors,
            )
            their_end.close()
            if self._await_greeting():
                return
            self.close()
            errors.seek(0)
            reason = last_line(errors.read().decode(errors="replace"))
        raise Failure(f"BMC {bmc.name}: cannot open serial-over-LAN: {reason}")

    def _await_greeting(self) -> bool:
        """Reads a byte at a time, so as to take nothing of the machine's own output."""
        deadline, text = time.monotonic() + COMMAND_SECONDS, b""
        while time.monotonic() < deadline and (data := self.read(1)) is not None:
            text += data
            if _GREETING.search(text):
                return True
        return False

    def read(self, size: int = READ_SIZE) -> bytes | None:
        """None once ipmitool has ended."""
        if not select.select([self._terminal], [], [], 0.1)[0]:
            return b""
        try:
            return os.read(self._terminal, size) or None
        except OSError:
            return None

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # The next read reconnects, and the caller sends again.
            os.write(self._terminal, data)

    def close(self) -> None:
        self.write(_LEAVE)  # This frees the BMC's session too.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)


class SerialOverLan:
    """A console that opens its session again when the BMC drops it, as many do at a reset.

    A BMC has one session. `take_over` ends one that somebody else, or a killed run, left open.
    """

    def __init__(self, bmc: Bmc, take_over: bool) -> None:
        self._bmc = bmc
        self._last_sign = time.monotonic()
        self._session: _Session | None = self._connect(take_over)

    def _connect(self, take_over: bool) -> _Session:
        if take_over:
            with suppress(Failure):  # It fails if there is no session.
                self._bmc.run("sol", "deactivate", attempts=1)
        return _Session(self._bmc)

    def _still_open(self) -> bool:
        """A BMC may end the session without telling ipmitool, so ask it after a silence."""
        if time.monotonic() - self._last_sign < _SILENCE_SECONDS:
            return True
        try:
            return self._bmc.run(*_SOL_STATUS, attempts=1).split()[1:] != ["00", "00"]
        except Failure:
            return True
        finally:
            self._last_sign = time.monotonic()

    def read(self) -> bytes:
        if self._session and (data := self._session.read()) is not None:
            if data:
                self._last_sign = time.monotonic()
            if data or self._still_open():
                return data
        self.close()
        deadline = time.monotonic() + _RECONNECT_SECONDS
        while not self._session:
            try:
                self._session = self._connect(take_over=True)
            except Failure as failure:
                if time.monotonic() > deadline:
                    raise Closed(str(failure)) from failure
                time.sleep(2)
        terminal.say("The BMC dropped serial-over-LAN; it is open again")
        return b""

    def write(self, data: bytes) -> None:
        if self._session:
            self._session.write(data)

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()
