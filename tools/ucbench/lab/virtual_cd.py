"""Keeps an image in one of a BMC's virtual drives."""

import re
import time
from typing import Any

import sushy
from sushy import exceptions
from sushy.resources.manager.virtual_media import VirtualMediaCollection

from ucbench.errors import Failure
from ucbench.lab.redfish_session import Refused, Session

_DISCS = {sushy.VirtualMediaType.CD, sushy.VirtualMediaType.DVD}


def _drives(system: Any) -> list[Any]:
    """Newer services list drives under the system, older ones under its manager."""
    owners = [system] if "VirtualMedia" in system.json else system.managers
    paths = [owner.json["VirtualMedia"]["@odata.id"] for owner in owners
             if "VirtualMedia" in owner.json]
    return [drive for path in paths
            for drive in VirtualMediaCollection(system._conn, path).get_members()
            if not drive.media_types or _DISCS.intersection(drive.media_types)]


def _is_full(drive: Any) -> bool:
    """An ejected image's name may stay."""
    return drive.json.get("ConnectedVia") != "NotConnected" and bool(
        drive.image if drive.inserted is None else drive.inserted)


def _action(drive: Any, name: str) -> str | None:
    return drive.json.get("Actions", {}).get(f"#VirtualMedia.{name}", {}).get("target") or None


class VirtualCd:
    """Uses the drive that a killed campaign left `url` in, or the first empty one that takes it."""

    def __init__(self, session: Session, system: Any, url: str, working: str) -> None:
        self._session, self._url = session, url
        drives = session.call("list the virtual drives", lambda: _drives(system))
        drives = [drive for drive in drives if re.match(working, drive.identity)]
        self._usable = [drive for drive in drives if drive.image == url]
        self._usable += [drive for drive in drives if drive.image != url and not _is_full(drive)]
        if not self._usable:
            raise Failure(f"{session.label}: " + (
                f"virtual drive {drives[0].identity} holds another image: eject it first"
                if drives else "it has no virtual CD drive, or no licence for one"))
        self._names = {url}  # A BMC may report the image under a name of its own.
        self._used: Any = None

    def _holds_ours(self, drive: Any) -> bool:
        drive.refresh()
        return drive.image in self._names and bool(drive.inserted or _is_full(drive))

    def _await(self, drive: Any, full: bool) -> None:
        """An action may run on after its reply."""
        deadline = time.monotonic() + self._session.seconds
        while True:
            drive.refresh()
            if (_is_full(drive) or full and bool(drive.inserted)) == full:
                return
            if time.monotonic() > deadline:
                raise Refused(f"{self._session.label}: virtual drive {drive.identity} is still "
                              f"{'empty' if full else 'full'} after {self._session.seconds:g} s")
            time.sleep(0.5)

    def _eject(self, drive: Any) -> None:
        if self._holds_ours(drive):
            if target := _action(drive, "EjectMedia"):
                drive._conn.post(target, data={})  # sushy would hide a refusal.
            else:
                drive.eject_media()
            self._await(drive, full=False)

    def _post_image(self, drive: Any, target: str) -> None:
        """Some BMCs reject what others demand, so a parameter is sent once a refusal names it."""
        scheme = self._url.partition(":")[0].upper()
        optional = {"TransferProtocolType": "CIFS" if scheme == "SMB" else scheme,
                    "TransferMethod": "Stream", "UserName": "none", "Password": "none"}
        body = {"Image": self._url}
        while True:
            try:
                drive._conn.post(target, data=body)
                return
            except exceptions.HTTPError as error:
                named = {name: value for name, value in optional.items()
                         if name in str(error.body) and name not in body}
                if not named:
                    raise
                body |= named

    def _insert(self, drive: Any) -> None:
        if self._used is drive and self._holds_ours(drive):
            return
        # What an earlier campaign left may be a cached copy of an image that has since changed.
        self._eject(drive)
        if _is_full(drive):
            raise Refused(f"{self._session.label}: virtual drive {drive.identity} now holds "
                          "another image")
        self._used = drive
        if target := _action(drive, "InsertMedia"):
            self._post_image(drive, target)
        else:
            drive.insert_media(self._url)  # By PATCH, if the drive allows it.
        self._await(drive, full=True)
        self._names.add(drive.image)

    def insert(self) -> None:
        refusals = []
        for drive in self._usable:
            try:
                self._session.call(f"insert --media in drive {drive.identity}",
                                   lambda: self._insert(drive))
                self._usable = [drive]
                return
            except Refused as refusal:
                refusals.append(str(refusal))
        raise Failure("\n".join(refusals))

    def eject(self) -> None:
        if self._used:
            self._session.call("eject --media", lambda: self._eject(self._used), retries=1)
