"""A server's console through `ipmitool sol activate`."""

import re
import threading
import time
from contextlib import suppress

from ucbench import terminal
from ucbench.errors import Failure
from ucbench.lab.bmc import Bmc, last_line
from ucbench.lab.power import REQUEST_SECONDS
from ucbench.lab.child import TerminalChild
from ucbench.lab.console import RECONNECT_SECONDS, BackgroundReader, Closed

_GREETING = re.compile(rb"\[SOL Session operational[^\n]*\n")
_LEAVE = b"~."
_SILENCE_SECONDS = 5
# IPMI 2.0's Get Payload Activation Status: a capacity, then a bit for each open session.
_SOL_STATUS = ("raw", "0x06", "0x4a", "0x01")


class _Session:
    """One ipmitool process."""

    def __init__(self, bmc: Bmc) -> None:
        self._child = TerminalChild([*bmc.command, "sol", "activate"], bmc.environment)
        if not self._await_greeting():
            reason = last_line(self._leave())
            raise Failure(f"{bmc.label}: cannot open serial-over-LAN: {reason}")
        self._reader = BackgroundReader(self._child.receive)
        self._over = threading.Event()
        threading.Thread(target=self._probe, args=[bmc], daemon=True).start()

    def _await_greeting(self) -> bool:
        """Reads a byte at a time, to leave the machine's own output unread."""
        deadline, text = time.monotonic() + REQUEST_SECONDS, b""
        while time.monotonic() < deadline and (data := self._child.receive(1)) is not None:
            text += data
            if _GREETING.search(text):
                return True
        return False

    def _probe(self, bmc: Bmc) -> None:
        """A BMC may end the session without telling ipmitool, so ask it after each silence.

        This has its own thread, since a slow reply must not delay the answer to `ask`.
        """
        probed = 0.0
        while not self._over.wait(0.5):
            if time.monotonic() - max(probed, self._reader.last_arrival) >= _SILENCE_SECONDS:
                with suppress(Failure):
                    if bmc.run(*_SOL_STATUS, attempts=1).split()[1:] == ["00", "00"]:
                        self._over.set()
                probed = time.monotonic()

    def read(self) -> bytes | None:
        """None once the session has ended and all its bytes have been returned."""
        data = self._reader.read()
        return None if not data and self._over.is_set() else data

    def write(self, data: bytes) -> None:
        self._child.write(data)

    def _leave(self) -> str:
        self.write(_LEAVE)  # This frees the BMC's session too.
        return self._child.close(patience=5)

    def close(self) -> None:
        self._over.set()
        self._reader.stop()
        self._leave()


class SerialOverLan:
    """A console that opens its session again when the BMC drops it, as many do at a reset.

    A BMC has one session. `take_over` ends one that somebody else, or a killed run, left open.
    """

    def __init__(self, bmc: Bmc, take_over: bool) -> None:
        self._bmc = bmc
        self._session: _Session | None = self._connect(take_over)

    def _connect(self, take_over: bool) -> _Session:
        if take_over:
            with suppress(Failure):  # It fails if there is no session.
                self._bmc.run("sol", "deactivate", attempts=1)
        return _Session(self._bmc)

    def read(self) -> bytes:
        if self._session and (data := self._session.read()) is not None:
            return data
        self.close()
        deadline = time.monotonic() + RECONNECT_SECONDS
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
