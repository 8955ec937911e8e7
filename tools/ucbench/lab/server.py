"""Cycles a server's power, and however the campaign ends, puts back what it can."""

import signal
from collections.abc import Callable

from ucbench import terminal
from ucbench.errors import Failure
from ucbench.lab.power import Power

_OFF_SECONDS = 120
_SETTLE_SECONDS = 15  # For an order that was under way to show.


class Server:
    """Leaving the `with` block always says how the server was left."""

    def __init__(self, power: Power, device: str | None, uefi: bool) -> None:
        self._power, self._device, self._uefi = power, device, uefi
        self._was_on: bool | None = None  # None until power is touched.
        self._is_cycling = self._is_going_off = self._is_starting = False
        self._is_armed = self._warned = self.device_stays = False

    def __enter__(self) -> "Server":
        return self

    def try_boot_device(self) -> None:
        if self._device:
            self._is_armed = True
            self._power.try_boot_device(self._device, self._uefi)

    def set_boot_device(self) -> None:
        if not self._device:
            return
        self._is_armed, self.device_stays = True, self._power.keep_boot_device()
        if not self.device_stays and not self._warned:
            self._warned = True
            terminal.say("The BMC will not keep the boot device: it may clear it after 60 s or at "
                         "a reset, and the installed system would then boot")
        self._power.boot_next_from(self._device, self._uefi)

    def note_boot(self) -> None:
        """The kernel has started, so the boot device has been used."""
        self._is_armed = self._is_starting = False

    def power_cycle(self, while_off: Callable[[], None]) -> None:
        is_on = self._power.is_on()
        self._was_on = is_on if self._was_on is None else self._was_on
        self._is_cycling, self._is_going_off = True, is_on
        try:
            if is_on:
                self._power.request_off()
            if not self._power.comes_to(False, _OFF_SECONDS):
                raise Failure(f"{self._power.label}: power is still on after {_OFF_SECONDS} s")
        except Failure:
            self._is_going_off = False  # Only a signal leaves it under way.
            raise
        self._is_going_off = False
        while_off()
        self.set_boot_device()
        self._power.power_on()
        self._is_cycling, self._is_starting = False, True

    def _restore_power(self) -> str:
        power = self._power
        if self._was_on is None:
            return "with its power untouched"
        if not self._is_cycling:
            is_on = power.comes_to(True, _SETTLE_SECONDS * self._is_starting)
            return "on, as its last boot left it" if is_on else "off"
        if not power.comes_to(False, _SETTLE_SECONDS * self._is_going_off):
            return "on"
        if not self._was_on:
            return "off, as it was found"
        power.power_on()
        return "on again" if power.comes_to(True, _SETTLE_SECONDS) else "off, though told to start"

    def __exit__(self, *_: object) -> None:
        """In this order, so that a server that is turned on again boots its own system."""
        power = self._power
        steps: list[tuple[Callable[[], str | None], str]] = [
            (lambda: power.restore_boot_device(self._is_armed),
             f"its next boot may still be from {self._device}" * bool(self._device)),
            (power.eject_media, "--media may still be in its drive" * (self._device == "cdrom")),
            (self._restore_power, "possibly off"),
            (power.close, ""),
        ]
        left, errors = [doubt for _, doubt in steps], []
        # A terminal that closes may send this twice. A second Ctrl-C does stop the work.
        usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
        try:
            for index, (step, _doubt) in enumerate(steps):
                try:
                    left[index] = step() or ""
                except Failure as failure:
                    errors.append(str(failure))
        finally:
            signal.signal(signal.SIGHUP, usual)
            for error in errors:
                terminal.complain(error)
            terminal.say("The server is left " + "; ".join(filter(None, reversed(left))))
