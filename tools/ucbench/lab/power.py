"""The interface to a server's power and boot device. IPMI, Redfish and a command each fill it."""

import time
from abc import ABC, abstractmethod

from ucbench.errors import Failure

REQUEST_SECONDS = 60
_POWER_OFF_SECONDS = 120


class Power(ABC):
    """A constructor only checks the options. Nothing is contacted until `connect`."""

    label: str  # For messages.
    identity: str  # For campaign.json, so that a folder holds one server's logs.

    def connect(self) -> None:
        """Finds a wrong address or login, and changes nothing on the server."""
        self.is_on()

    def insert_media(self) -> None:
        """Makes sure that the image is in its drive, if one was given."""

    def close(self) -> None:
        """Undoes `insert_media` and `connect`, however far they got."""

    @abstractmethod
    def is_on(self) -> bool:
        """False only once power is fully off."""

    @abstractmethod
    def power_on(self) -> None: ...

    @abstractmethod
    def request_off(self) -> None: ...

    def power_off(self) -> None:
        if self.is_on():
            self.request_off()
        deadline = time.monotonic() + _POWER_OFF_SECONDS
        while self.is_on():
            if time.monotonic() > deadline:
                raise Failure(f"{self.label}: still on {_POWER_OFF_SECONDS} s after power off")
            time.sleep(0.5)

    def keep_boot_device(self) -> bool:
        """Whether the boot device will stay set until it is used."""
        return True

    def boot_next_from(self, device: str, uefi: bool) -> None:
        """The choice lasts for one boot, so the server's own boot order is never changed."""
        raise Failure(f"{self.label} cannot set the boot device")
