"""The updates in a set of files, and the choice among them."""

import ctypes
import os
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field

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


@dataclass(eq=False)
class Update:
    """One valid update."""

    file: str
    member: str
    vendor: str
    signature: int
    platforms: int  # 0 for AMD
    revision: int
    date: str
    minimum: int  # 0 if not stated
    offset: int
    data: memoryview
    download: str = ""  # If it came in one, `file` is this path, a colon and the path inside.
    extended: list[tuple[int, int]] = field(default_factory=list)

    def fits(self, signature: int, platform: int | None) -> bool:
        """With an unknown platform ID, whether it may."""
        return any(own == signature and (platform is None or not mask or mask >> platform & 1)
                   for own, mask in [(self.signature, self.platforms), *self.extended])

    def as_file(self) -> bytes:
        """An AMD patch gets a container, whose table says which CPUs have the patch's ID."""
        if self.vendor == "intel":
            return bytes(self.data)
        table = b"".join(struct.pack("<I8x2s2x", signature, bytes(self.data[24:26]))
                         for signature, _ in [(self.signature, 0), *self.extended])
        return (struct.pack("<4sII", b"DMA", 0, len(table)) + table
                + struct.pack("<II", 1, len(self.data)) + self.data)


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
            signature, platforms, revision, date, minimum, size, offset, start, *member = numbers
            path = os.fsdecode(ctypes.string_at(*member)) if member[1] else ""
            self.updates.append(Update(
                name, path, "intel" if is_intel else "amd", signature, platforms, revision,
                f"{date & 0xFFFF:04x}-{date >> 24:02x}-{date >> 16 & 0xFF:02x}", minimum, offset,
                memoryview(data)[start - library.address_of(data):][:size],
            ))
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
