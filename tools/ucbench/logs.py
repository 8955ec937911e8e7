"""Splits a serial log into boots, and names what each one lost on the way.

    for boot in logs.read(path):
        boot.all("cpu"), boot.first("machine"), boot.damage
"""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from io import BufferedIOBase, BufferedReader
from itertools import pairwise
from pathlib import Path

from ucbench.errors import Failure
from ucbench.records import Record
from ucbench.scanner import Found, Fragment, Scanner

_CHUNK = 1 << 18
_OPENERS: dict[bytes, Callable[[BufferedReader], BufferedIOBase]] = {
    b"\x1f\x8b\x08": lambda file: gzip.GzipFile(fileobj=file),
    b"\xfd7zXZ\0": lzma.LZMAFile,
    b"BZh": bz2.BZ2File,
}
_NOT_OPENED = {b"PK\3\4": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}
_LOG_NAME = re.compile(r"\.log(\.(gz|xz|bz2|zst|lz4|zip))?$")


class Unopened(Failure):
    """The file is packed in a way that we do not read."""


@dataclass
class Boot:
    """The intact records of one boot, in order and each once. No `damage` means all of them."""

    line: int
    records: list[Record] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)
    replayed: bool = False  # The log has all of it again, right after it.

    def all(self, record_type: str) -> list[dict[str, str]]:
        return [record.fields for record in self.records if record.type == record_type]

    def first(self, record_type: str) -> dict[str, str]:
        """The fields of the first record of a type; empty if there is none."""
        return next((record.fields for record in self.records if record.type == record_type), {})

    @property
    def ended(self) -> bool:
        return bool(self.records) and self.records[-1].type == "end"

    @property
    def passed(self) -> bool:
        """Whether the kernel's verdict arrived and is `pass`, whatever else was lost."""
        return self.first("end").get("verdict") == "pass"

    @property
    def marks(self) -> set[str | None]:
        """What the records call their boot. None stands for a mark that is not there."""
        return {record.mark for record in self.records}

    @property
    def coherent(self) -> bool:
        """Whether all records are of one boot. A gap may hide a reset, and so join two."""
        if not self.ended or len(self.marks) > 1:
            return False
        numbers = pairwise([-1, *(record.seq for record in self.records)])
        return None not in self.marks or all(after - before <= 2 for before, after in numbers)

    @property
    def virtual(self) -> bool:
        machine = self.first("machine")
        return machine.get("hypervisor", "none") != "none" or "emulator" in machine


class Splitter:
    """Turns bytes into boots. `boot` is the one in progress."""

    def __init__(self) -> None:
        self.boot = Boot(1)
        self._scanner = Scanner()
        self._seen: dict[int, Record] = {}
        # Repeats and fragments since the last new record. Two boots may open with the same
        # records, so only a later one tells whose these are.
        self._undecided: list[Found] = []

    def feed(self, data: bytes) -> list[Boot]:
        """Returns the boots that `data` put behind us."""
        return [boot for found in self._scanner.feed(data) for boot in self._take(found)]

    def finish(self) -> list[Boot]:
        boots = [boot for found in self._scanner.finish() for boot in self._take(found)]
        return boots + self._next_boot(None)

    def _take(self, found: Found) -> list[Boot]:
        line, item = found
        if isinstance(item, Record) and item.type == "options":
            return []  # The echo of an answer to `ask`.
        if isinstance(item, Fragment) or self._seen.get(item.seq) == item:
            if not self._undecided or self._undecided[-1][1] != item:
                self._undecided.append(found)
            return self._end_again() if isinstance(item, Record) and item.type == "end" else []
        boots = []
        if self.boot.ended or item.seq < self._expected():
            boots = self._next_boot(item.seq)
        self._append(line, item)
        return boots

    def _end_again(self) -> list[Boot]:
        """An unbroken stretch up to `end` is a repeat. One with holes may be another boot.

        So is a whole boot, unless a mark shows that it is the same one.
        """
        numbers = {item.seq for _, item in self._undecided if isinstance(item, Record)}
        unbroken, whole = len(numbers) == self._expected() - min(numbers), 0 in numbers
        if unbroken and not (whole and self.boot.marks == {None}):
            self.boot.replayed |= whole
            self._undecided.clear()
            return []
        return self._next_boot(self._expected())

    def _expected(self) -> int:
        return self.boot.records[-1].seq + 1 if self.boot.records else 0

    def _fragment_lines(self) -> list[int]:
        return [line for line, item in self._undecided if isinstance(item, Fragment)]

    def _append(self, line: int, record: Record) -> None:
        first, last = self._expected(), record.seq - 1
        if first <= last:
            which = f"record {first} is" if first == last else f"records {first}-{last} are"
            if garbled := self._fragment_lines():
                self.boot.damage.append(f"line {garbled[0]}: {which} cut or garbled")
            else:
                self.boot.damage.append(f"before line {line}: {which} lost")
        if not self.boot.records:
            self.boot.line = line
        self.boot.records.append(record)
        # A loss that ends at the same place in a later boot leaves no gap in the numbers.
        if record.type == "end" and len(self.boot.marks - {None}) > 1:
            self.boot.damage.append(f"line {line}: the records are from more than one boot")
        self._seen[record.seq] = record
        self._undecided.clear()

    def _next_boot(self, seq: int | None) -> list[Boot]:
        """Closes the boot. The next one's first new record is `seq`; None at the end of the log."""
        opening = self._take_opening(seq)
        boots = self._close()
        for line, item in opening:
            if isinstance(item, Record):
                self._append(line, item)
            else:
                self._undecided.append((line, item))
        return boots + self._close() if seq is None else boots

    def _take_opening(self, seq: int | None) -> list[Found]:
        """Removes the undecided items that belong to the next boot, and returns them."""
        if seq == 0 and not self.boot.ended:
            return []
        start = len(self._undecided)
        below = self._expected() if seq is None or seq == 0 else seq
        while start and below:
            item = self._undecided[start - 1][1]
            if isinstance(item, Record):
                if item.seq >= below:
                    break
                below = item.seq
            start -= 1
        if seq is None and not self.boot.ended or not seq and below:
            return []
        opening, self._undecided[start:] = self._undecided[start:], []
        if seq == 0 and opening:
            # A boot that died among the records which it shares with the one before.
            self._undecided += [(opening[0][0], Fragment(b"UCB1 0 begin"))]
            return []
        return opening

    def _close(self) -> list[Boot]:
        boot, boots = self.boot, []
        garbled = self._fragment_lines()
        if boot.records:
            boots.append(boot)
        if boot.records and not boot.ended:
            last = boot.records[-1]
            if garbled:
                boot.damage.append(f"line {garbled[0]}: record {last.seq + 1} is cut or garbled")
            boot.damage.append(f"no end record: the log stops after record {last.seq}")
        elif garbled:
            damage = f"line {garbled[0]}: a cut or garbled record is all that is left of a boot"
            boots.append(Boot(garbled[0], damage=[damage]))
        self.boot, self._seen, self._undecided = Boot(1), {}, []
        return boots


def split(chunks: Iterable[bytes]) -> Iterator[Boot]:
    splitter = Splitter()
    for chunk in chunks:
        yield from splitter.feed(chunk)
    yield from splitter.finish()


def parse(data: bytes) -> list[Boot]:
    return list(split([data]))


def has_log_name(name: str) -> bool:
    return bool(_LOG_NAME.search(name))


def _unpacked(path: Path, file: BufferedReader) -> BufferedIOBase:
    start = file.peek()
    for magic, name in _NOT_OPENED.items():
        if start.startswith(magic):
            raise Unopened(f"{path}: packed with {name}: unpack it first")
    for magic, opener in _OPENERS.items():
        if start.startswith(magic):
            return opener(file)
    return file


def read(path: Path) -> Iterator[Boot]:
    """The boots of a file, which may be compressed. Only one is in memory at a time."""
    try:
        with path.open("rb") as raw, _unpacked(path, raw) as file:
            yield from split(iter(lambda: file.read(_CHUNK), b""))
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise Failure(f"{path}: {getattr(error, 'strerror', None) or error}") from error
