"""Controls a server's power, boot device and virtual CD over Redfish."""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sushy
from sushy.resources.manager.virtual_media import VirtualMediaCollection

from ucbench import terminal
from ucbench.errors import Failure, UsageError
from ucbench.lab import bmc
from ucbench.lab.power import Power
from ucbench.lab.redfish_session import Session

_BOOT_SOURCES = {
    "pxe": sushy.BootSource.PXE, "cdrom": sushy.BootSource.CD, "disk": sushy.BootSource.HDD,
    "floppy": sushy.BootSource.FLOPPY,
}
_DISCS = {sushy.VirtualMediaType.CD, sushy.VirtualMediaType.DVD}


def _origin(url: str) -> str:
    address = url.partition("://")[2].rstrip("/").removesuffix("/redfish/v1")
    if not bmc.split_address(address):
        raise UsageError(f"--bmc {url!r} is not https://HOST or https://HOST:PORT")
    return f"https://{address.lower()}"


@contextmanager
def _warning_only() -> Iterator[None]:
    """A failure to tidy up must not hide the campaign's result, or the error that ended it."""
    try:
        yield
    except Failure as failure:
        terminal.complain(str(failure))


class _VirtualCd:
    """One of the BMC's drives: the one that a killed campaign left `url` in, or an empty one."""

    def __init__(self, session: Session, system: Any, url: str, seconds: float) -> None:
        self._session, self._url, self._seconds = session, url, seconds
        drives = session.call("list the virtual drives", lambda: self._drives(system))
        usable = [drive for drive in drives if drive.image == url]
        usable += [drive for drive in drives if not drive.inserted and not drive.image]
        if not usable:
            raise Failure(f"{session.label}: " + (
                f"virtual drive {drives[0].identity} holds another image: eject it first"
                if drives else "it has no virtual CD drive, or no licence for one"))
        self._drive = usable[0]
        self._names = {url}  # A BMC may report the image under a name of its own.
        self._used = False

    @staticmethod
    def _drives(system: Any) -> list[Any]:
        """Newer services list drives under the system, older ones under its manager."""
        owners = [system] if "VirtualMedia" in system.json else system.managers
        paths = [owner.json["VirtualMedia"]["@odata.id"] for owner in owners
                 if "VirtualMedia" in owner.json]
        return [drive for path in paths
                for drive in VirtualMediaCollection(system._conn, path).get_members()
                if not drive.media_types or _DISCS.intersection(drive.media_types)]

    def _holds_ours(self) -> bool:
        self._drive.refresh()
        return self._drive.image in self._names and bool(self._drive.image or self._drive.inserted)

    def _await(self, inserted: bool) -> None:
        """An action may run on after its reply, and sushy hides a failure to eject."""
        deadline = time.monotonic() + self._seconds
        while True:
            self._drive.refresh()
            if bool(self._drive.inserted) == inserted:
                return
            if time.monotonic() > deadline:
                raise Failure(f"{self._session.label}: virtual drive {self._drive.identity} is "
                              f"still {'empty' if inserted else 'full'} after {self._seconds:g} s")
            time.sleep(0.5)

    def _eject(self) -> None:
        if self._holds_ours():
            self._drive.eject_media()
            self._await(inserted=False)

    def _insert(self) -> None:
        if self._holds_ours() and self._drive.inserted and self._used:
            return
        # What an earlier campaign left may be a cached copy of an image that has since changed.
        self._eject()
        if self._drive.inserted:
            raise Failure(f"{self._session.label}: virtual drive {self._drive.identity} now "
                          "holds another image")
        self._used = True
        self._drive.insert_media(self._url)
        self._await(inserted=True)
        self._names.add(self._drive.image)

    def insert(self) -> None:
        self._session.call("insert --media", self._insert)

    def eject(self) -> None:
        if self._used:
            self._session.call("eject --media", self._eject, retries=1)


class Redfish(Power):
    def __init__(self, arguments: argparse.Namespace) -> None:
        origin = _origin(arguments.bmc)
        if not arguments.user:
            raise UsageError("Redfish needs --user")
        self._arguments = arguments
        self._session = Session(
            origin, arguments.user, bmc.read_password(arguments.password_file), arguments.ca_file,
            arguments.insecure, arguments.request_timeout,
        )
        self.label = self._session.label
        self.identity = f"{origin} {arguments.system}" if arguments.system else origin
        self._cd: _VirtualCd | None = None

    def connect(self) -> None:
        root, arguments = self._session.log_in(), self._arguments
        self._session.call("find the system", lambda: self._find_system(root))
        self.is_on()
        device = arguments.boot_device
        if device and _BOOT_SOURCES[device] not in (
                self._system.get_allowed_system_boot_source_values()):
            raise Failure(f"{self.label} cannot boot from {device}: it offers "
                          + ", ".join(map(str, self._system.boot.allowed_values)))
        if arguments.media:
            self._cd = _VirtualCd(
                self._session, self._system, arguments.media, arguments.request_timeout)

    def _find_system(self, root: Any) -> None:
        """By the last part of its URI, since reading the others could fail: some are not hosts."""
        paths = {path.rpartition("/")[2]: path
                 for path in root.get_system_collection().members_identities}
        if not paths:
            raise Failure(f"{self.label} lists no system")
        name = self._arguments.system or (next(iter(paths)) if len(paths) == 1 else None)
        if name not in paths:
            raise UsageError(f"{self.label}: give --system with one of {', '.join(paths)}")
        self._system = root.get_system(paths[name])

    def _state(self) -> Any:
        self._system.refresh()
        if self._system.power_state is None:
            raise Failure(f"{self.label}: cannot tell the power state from "
                          f"{self._system.json.get('PowerState')!r}")
        return self._system.power_state

    def is_on(self) -> bool:
        return self._session.call("read the power state", self._state) is not sushy.PowerState.OFF

    def request_off(self) -> None:
        def step() -> None:
            if self._state() not in (sushy.PowerState.OFF, sushy.PowerState.POWERING_OFF):
                self._system.reset_system(sushy.ResetType.FORCE_OFF)
        self._session.call("turn power off", step)

    def power_on(self) -> None:
        def step() -> None:
            if self._state() not in (sushy.PowerState.ON, sushy.PowerState.POWERING_ON):
                plain = sushy.ResetType.ON in self._system.get_allowed_reset_system_values()
                self._system.reset_system(sushy.ResetType.ON if plain else sushy.ResetType.FORCE_ON)
        self._session.call("turn power on", step)

    def insert_media(self) -> None:
        if self._cd:
            self._cd.insert()

    def boot_next_from(self, device: str, uefi: bool) -> None:
        def step() -> None:
            self._system.refresh()
            # Some BMCs refuse any write to the mode, so it is sent only to change it.
            mode = self._system.json["Boot"].get("BootSourceOverrideMode", "UEFI")
            self._system.set_system_boot_options(
                _BOOT_SOURCES[device], sushy.BootSourceOverrideEnabled.ONCE,
                sushy.BootSourceOverrideMode.UEFI if uefi and mode != "UEFI" else None)
        self.insert_media()  # A drive's EjectPolicy may empty it at each power-off or use.
        self._session.call(f"set the boot device to {device}", step)

    def close(self) -> None:
        try:
            if self._cd:
                with _warning_only():
                    self._cd.eject()
        finally:
            with _warning_only():
                self._session.close()
