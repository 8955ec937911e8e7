"""The interface to a server's power and boot device. IPMI, Redfish and a command each fill it."""

import time
from abc import ABC, abstractmethod

from ucbench.errors import Failure

REQUEST_SECONDS = 60


class Power(ABC):
    """A constructor only checks the options. Nothing is contacted until `connect`."""

    label: str  # For messages.
    identity: str  # For campaign.json, so that a folder holds one server's logs.

    def connect(self) -> None:
        """Finds a wrong address or login, and changes nothing on the server."""
        self.is_on()

    @abstractmethod
    def is_on(self) -> bool:
        """False only once power is fully off."""

    @abstractmethod
    def power_on(self) -> None: ...

    @abstractmethod
    def request_off(self) -> None: ...

    def comes_to(self, on: bool, seconds: float) -> bool:
        """Whether power reaches that state in time."""
        deadline = time.monotonic() + seconds
        while self.is_on() != on:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.5)
        return True

    def keep_boot_device(self) -> bool:
        """Whether the boot device will stay set until it is used."""
        return True

    def boot_next_from(self, device: str, uefi: bool) -> None:
        """The choice lasts for one boot, so the server's own boot order is never changed."""
        raise Failure(f"{self.label} cannot set the boot device")

    def try_boot_device(self, device: str, uefi: bool) -> None:
        """The same while the server still runs, to meet any refusal before power is cut."""
        self.boot_next_from(device, uefi)

    def restore_boot_device(self, is_set: bool) -> None:
        """Undoes `boot_next_from`. `is_set` says that no boot is known to have used it."""

    def eject_media(self) -> None:
        """Takes out the image that `boot_next_from` put in, if any."""

    def close(self) -> None:
        """Undoes `connect`, however far it got."""
