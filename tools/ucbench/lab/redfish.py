"""Controls a server's power, boot device and virtual CD over Redfish."""

import argparse
import re
from contextlib import suppress
from typing import Any, NamedTuple

import sushy
from sushy import exceptions

from ucbench.errors import Failure, UsageError
from ucbench.lab import bmc
from ucbench.lab.power import Power
from ucbench.lab.redfish_session import Busy, Refused, Session
from ucbench.lab.virtual_cd import VirtualCd

# The first that the system offers. For Supermicro, sushy turns Cd into UsbCd.
_BOOT_SOURCES = {"pxe": ["Pxe"], "cdrom": ["Cd", "UsbCd"], "disk": ["Hdd"], "floppy": ["Floppy"]}


class _Vendor(NamedTuple):
    """What a service does not advertise."""

    pattern: str  # For "VENDOR MANUFACTURER BMC-MODEL firmware VERSION".
    drives: str = ""  # A pattern for the IDs of the virtual drives that can boot.
    needs_mode: bool = False  # With every change of the boot device.
    cd_is_physical: bool = False  # Then the BMC's attributes choose the virtual one.


_VENDORS = (
    _Vendor(r"dell.* (1[7-9]G|iDRAC ?10)", drives="1$"),
    _Vendor(r"dell.* firmware [1-5]\.", cd_is_physical=True),
    _Vendor(r"lenovo", drives="(?!RDOC)"),
    _Vendor(r"\bAMI\b|american megatrends|asrock", needs_mode=True),
    _Vendor(r""),
)


def _origin(url: str) -> str:
    address = url.partition("://")[2].rstrip("/").removesuffix("/redfish/v1")
    if not bmc.split_address(address):
        raise UsageError(f"--bmc {url!r} is not https://HOST or https://HOST:PORT")
    return f"https://{address.lower()}"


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
        self._cd: VirtualCd | None = None
        self._boot_was_set = False

    def connect(self) -> None:
        root, arguments, call = self._session.log_in(), self._arguments, self._session.call
        call("find the system", lambda: self._find_system(root))
        self.is_on()
        resets = call("list the ways to switch power", self._reset_types)
        self._offered("turn power off", ["ForceOff"], resets)
        self._on = self._offered("turn power on", ["On", "ForceOn"], resets)
        if device := arguments.boot_device:
            self._vendor = call("identify the BMC", lambda: self._find_vendor(root))
            self._found = dict(self._system.json["Boot"])
            self._source = self._offered(
                f"boot from {device}", _BOOT_SOURCES[device], self._system.boot.allowed_values)
        if arguments.media:
            self._cd = VirtualCd(self._session, self._system, arguments.media, self._vendor.drives)

    def _offered(self, what: str, wanted: list[str], offers: list[str] | None) -> str:
        for value in wanted:
            if not offers or value in offers:
                return value
        raise Failure(f"{self.label} cannot {what}: it offers {', '.join(map(str, offers or []))}")

    def _reset_types(self) -> list[str]:
        action = self._system._get_reset_action_element()
        info = self._system.json["Actions"]["#ComputerSystem.Reset"].get("@Redfish.ActionInfo")
        if action.allowed_values or not info:
            return list(action.allowed_values or [])
        return [value for parameter in self._system._conn.get(info).json()["Parameters"]
                if parameter["Name"] == "ResetType"
                for value in parameter.get("AllowableValues", [])]

    def _find_vendor(self, root: Any) -> _Vendor:
        names = f"{root.json.get('Vendor')} {self._system.manufacturer}"
        if "dell" in names.lower():  # Only its rows need the manager, which others may not link.
            manager = self._system.managers[0]
            names += f" {manager.model} firmware {manager.firmware_version}"
            self._attributes = f"{manager.path.rstrip('/')}/Attributes"
        return next(one for one in _VENDORS if re.search(one.pattern, names, re.IGNORECASE))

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
                self._system.reset_system(sushy.ResetType(self._on))
        self._session.call("turn power on", step)

    def _override(self, source: str, enabled: str, uefi: bool = False) -> None:
        system, boot = self._system, {"Target": source, "Enabled": enabled}
        if self._cd and self._vendor.cd_is_physical:
            system._conn.patch(self._attributes, data={"Attributes": {
                "ServerBoot.1.BootOnce": "Enabled",
                "ServerBoot.1.FirstBootDevice": "VCD-DVD" if enabled == "Once" else "Normal"}})
            if not uefi or self._found.get("BootSourceOverrideMode") != "Legacy":
                return
            boot["Enabled"] = "Disabled"
        system.refresh()
        # Some BMCs refuse any write to the mode, so it is sent only to change it.
        mode = system.json["Boot"].get("BootSourceOverrideMode", "UEFI")
        if uefi and mode != "UEFI" or self._vendor.needs_mode:
            boot["Mode"] = "UEFI" if uefi else mode
        try:
            system.set_system_boot_options(
                sushy.BootSource(source), boot["Enabled"], boot.get("Mode"))
        except exceptions.HTTPError as error:
            # sushy writes to Settings only what it lists. A read-only system wants all there.
            settings = system._settings and system._settings.resource_uri
            if not settings or not re.search("NotWritable|read.?only", str(error.body), re.I):
                raise
            system._conn.patch(
                settings, etag=system._conn.get(settings).headers.get("ETag"),
                data={"Boot": {f"BootSourceOverride{key}": value for key, value in boot.items()}})

    def boot_next_from(self, device: str, uefi: bool, awaits_busy: bool = True) -> None:
        if self._cd:
            self._cd.insert()  # A drive's EjectPolicy may empty it at each power-off or use.
        was_set, self._boot_was_set = self._boot_was_set, True
        try:
            self._session.call(f"set the boot device to {device}",
                               lambda: self._override(self._source, "Once", uefi),
                               awaits_busy=awaits_busy)
        except (Refused, Busy):
            self._boot_was_set = was_set or self._vendor.cd_is_physical
            raise

    def try_boot_device(self, device: str, uefi: bool) -> None:
        if self._cd:
            self._cd.insert()
        with suppress(Busy):  # iLO refuses for as long as firmware runs, but not once power is off.
            self.boot_next_from(device, uefi, awaits_busy=False)

    def restore_boot_device(self, is_set: bool) -> None:
        """Also puts back a lasting override, which ours replaced or which ours became."""
        def step() -> None:
            self._system.refresh()
            if self._found.get("BootSourceOverrideEnabled") == "Continuous" and (
                    target := self._found.get("BootSourceOverrideTarget")) not in (None, "None"):
                self._override(str(target), "Continuous")
            elif is_set or self._system.json["Boot"].get("BootSourceOverrideEnabled") != "Disabled":
                self._override(self._source, "Disabled")
        if self._boot_was_set:
            self._session.call("restore the boot device", step, retries=2)

    def eject_media(self) -> None:
        if self._cd:
            self._cd.eject()

    def close(self) -> None:
        self._session.close()
