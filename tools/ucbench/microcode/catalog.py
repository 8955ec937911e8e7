"""The updates in a set of files, and the choice among them."""

import ctypes
import os
from collections.abc import Iterable
from dataclasses import dataclass

from ucbench import library, terminal


@dataclass
class Finding:
    """Something to tell the user."""

    severity: str  # note, warning or error
    code: str
    message: str


def print_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        terminal.say(f"ucodebench: {finding.severity}: {finding.message}")


class Update:
    """One valid update. `minimum` is 0 if not stated, and `platforms` is 0 for AMD."""

    def __init__(
        self, file: str, member: str, is_intel: bool, signature: int, platforms: int,
        revision: int, date: int, minimum: int, size: int, offset: int,
    ) -> None:
        self.file = file
        self.member = member
        self.download = ""  # If it came in one, `file` is this path, a colon and the path inside.
        self.vendor = "intel" if is_intel else "amd"
        self.signature = signature
        self.platforms = platforms
        self.revision = revision
        self.date = f"{date & 0xFFFF:04x}-{date >> 24:02x}-{date >> 16 & 0xFF:02x}"
        self.minimum = minimum
        self.size = size
        self.offset = offset
        self.extended: list[tuple[int, int]] = []


@dataclass
class Choice:
    """The update for one kind of CPU."""

    outcome: str  # ready, current, refused or no-match
    update: Update | None
    live: str  # yes, no or unknown
    findings: list[Finding]


class Catalog:
    """Add files, close, and then choose."""

    def __init__(self) -> None:
        self.updates: list[Update] = []
        self.findings: list[Finding] = []
        self._by_address: dict[int | None, Update] = {}
        self._inputs: list[tuple[bytes, bytearray]] = []  # The C code points into these.
        findings = self.findings

        def on_finding(severity: bytes, code: bytes, message: bytes) -> None:
            findings.append(Finding(severity.decode(), code.decode(), os.fsdecode(message)))

        self._on_finding = library.FindingCallback(on_finding)
        self._library = library.load()
        self._handle = self._library.library_new(self._on_finding)
        if not self._handle:
            raise MemoryError

    def __del__(self) -> None:
        if getattr(self, "_handle", None):
            self._library.library_free(self._handle)

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    def add(self, name: str, data: bytearray) -> bool:
        """Whether it holds an update. If so `data` is taken over. Text is decoded in place."""

        def on_update(address: int, is_intel: bool, *numbers: int) -> None:
            *fields, member, member_size = numbers
            path = os.fsdecode(ctypes.string_at(member, member_size)) if member_size else ""
            self.updates.append(Update(name, path, is_intel, *fields))
            self._by_address[address] = self.updates[-1]

        def on_alias(signature: int, platforms: int) -> None:
            update = self.updates[-1]
            # AMD has no header signature: the first of its table already stands as the main one.
            if update.vendor == "intel" or signature != update.signature:
                update.extended.append((signature, platforms))

        encoded, earlier = os.fsencode(name), len(self.updates)
        self._inputs.append((encoded, data))
        with library.raising_from_callbacks():
            self._library.library_add(
                self._handle, encoded, library.address_of(data), len(data),
                library.UpdateCallback(on_update), library.AliasCallback(on_alias),
            )
        if len(self.updates) == earlier:
            self._inputs.pop()
        return len(self.updates) > earlier

    def close(self) -> bool:
        """False, with the cause among the findings, if a file was bad or none held an update."""
        return not self.errors and bool(self._library.library_close(self._handle))

    def choose(
        self, vendor: str, signature: int, platform: int, running: int,
        cache_per_core: int = 0, force: bool = False,
    ) -> Choice:
        earlier = len(self.findings)
        update, live = ctypes.c_void_p(), ctypes.c_char_p()
        with library.raising_from_callbacks():
            outcome = self._library.library_choose(
                self._handle, vendor == "intel", signature, platform, running, cache_per_core,
                force, update, live,
            )
        findings = self.findings[earlier:]
        del self.findings[earlier:]
        return Choice(
            outcome.decode(), self._by_address.get(update.value), (live.value or b"").decode(),
            findings,
        )
