"""A server's console through `ipmitool sol activate`."""

import re
import threading
import time
from contextlib import suppress

from ucbench.errors import Failure
from ucbench.lab.bmc import Bmc
from ucbench.lab.child import TerminalClient
from ucbench.lab.power import REQUEST_SECONDS

_GREETING = re.compile(rb"\[SOL Session operational[^\n]*\n")
_LEAVE = b"~."
_SILENCE_SECONDS = 5
# IPMI 2.0's Get Payload Activation Status: a capacity, then a bit for each open session.
_SOL_STATUS = ("raw", "0x06", "0x4a", "0x01")


class SerialOverLan(TerminalClient):
    """A BMC has one session. `take_over` ends one that somebody else, or a killed run, has open."""

    def __init__(self, bmc: Bmc, take_over: bool = True) -> None:
        if take_over:
            with suppress(Failure):  # It fails if there is no session.
                bmc.run("sol", "deactivate", attempts=1)
        super().__init__(f"{bmc.label}: serial-over-LAN", [*bmc.command, "sol", "activate"],
                         bmc.environment)
        self._over, self._patience = threading.Event(), 5
        deadline, text = time.monotonic() + REQUEST_SECONDS, b""
        while not (greeting := _GREETING.search(text)):
            if time.monotonic() > deadline or (data := super().read()) is None:
                raise Failure(f"cannot open the console: {self.close()}")
            text += data
        self._unread = text[greeting.end():]
        threading.Thread(target=self._probe, args=[bmc], daemon=True).start()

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
        data, self._unread = self._unread or super().read(), b""
        return None if not data and self._over.is_set() else data

    def close(self) -> str:
        self._over.set()
        self.write(_LEAVE)  # This frees the BMC's session too.
        return super().close()
