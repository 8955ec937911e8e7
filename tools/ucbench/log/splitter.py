"""Splits a serial log into boots, and names the records that each one lost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ucbench.files import opener
from ucbench.log.boot import Boot
from ucbench.log.copies import Fingerprint
from ucbench.log.records import PackedRecords, Record
from ucbench.log.scanner import Found, Fragment, Scanner

_MOST_UNPACKED_RECORDS = 20_000


class _Draft:
    """A boot that is being read."""

    def __init__(self, garbled: int = 0) -> None:
        self.boot = Boot(1)
        self.mark: str | None = None
        self.seen = Fingerprint()
        self.expected = 0  # The next seq.
        self.ended = False
        self.garbled = garbled  # The line of the first fragment since the last record, or 0.

    def append(self, line: int, record: Record) -> None:
        boot, first, last = self.boot, self.expected, record.seq - 1
        if first <= last:
            which = f"record {first} is" if first == last else f"records {first}-{last} are"
            boot.damage.append(f"line {self.garbled}: {which} cut or garbled" if self.garbled
                               else f"before line {line}: {which} lost")
        if not first:
            self.boot, self.mark = replace(boot, line=line), record.mark
        if len(self.seen.seqs) == _MOST_UNPACKED_RECORDS:
            self.boot = replace(boot, records=PackedRecords(boot.records))
        self.boot.records.append(record)
        self.seen.add(record)
        self.expected, self.ended, self.garbled = record.seq + 1, record.type == "end", 0

    def close(self) -> list[Boot]:
        boot, line = self.boot, self.garbled
        if isinstance(boot.records, list):
            by_type = defaultdict(list)
            for record in boot.records:
                by_type[record.type].append(record)
            boot = replace(boot, by_type=by_type)
        boots = [boot] if boot.records else []
        if boots and not self.ended:
            if line:
                boot.damage.append(f"line {line}: record {self.expected} is cut or garbled")
            boot.damage.append(f"no end record: the log stops after record {self.expected - 1}")
        elif line:
            damage = f"line {line}: a cut or garbled record is all that is left of a boot"
            boots.append(Boot(line, damage=[damage]))
        return boots


class Splitter:
    """Turns bytes into boots. `boot` is the one in progress.

    A new `boot` mark starts a new boot. Under one mark, a record that was seen before is a repeat:
    the kernel repeats `ask`, and consoles replay their history. But two boots can share a mark and
    their first records, as in an emulator. So repeats are collected apart, and if a record that
    differs comes next, they are the start of a new boot.
    """

    def __init__(self) -> None:
        self._scanner = Scanner()
        self._current = _Draft()
        self._repeats: _Draft | None = None

    @property
    def boot(self) -> Boot:
        return self._current.boot

    def feed(self, data: bytes) -> list[Boot]:
        """Returns the earlier boots that `data` shows to be over."""
        return [boot for found in self._scanner.feed(data) for boot in self._take(found)]

    def finish(self) -> list[Boot]:
        boots = [boot for found in self._scanner.finish() for boot in self._take(found)]
        return boots + self._start_boot(0)

    def _take(self, found: Found) -> list[Boot]:
        line, item = found
        current, repeats = self._current, self._repeats
        if isinstance(item, Fragment):
            for draft in filter(None, (current, repeats)):
                draft.garbled = draft.garbled or line
            return []
        if item.type == "options":
            return []  # The echo of an answer to `ask`.
        boots = []
        if current.expected and item.mark != current.mark:
            boots = self._start_boot(item.seq)
        elif item.seq >= current.expected and not current.ended:
            self._repeats = None
        elif current.seen.has(item):
            return self._repeat(line, item)
        elif repeats and item.seq >= repeats.expected:
            boots = self._promote(repeats)
        else:
            boots = self._start_boot(item.seq)
        self._current.append(line, item)
        return boots

    def _repeat(self, line: int, record: Record) -> list[Boot]:
        repeats = self._repeats
        if repeats and record.seq == repeats.expected - 1:
            return []
        if not repeats or record.seq < repeats.expected:
            repeats = self._repeats = _Draft(self._current.garbled if record.seq else 0)
        repeats.append(line, record)
        if not repeats.ended:
            return []
        first, count = repeats.seen.seqs[0], len(repeats.seen.seqs)
        has_gaps, is_whole = first + count < repeats.expected, count == repeats.expected
        # The records in a gap may have differed. And only a mark shows a whole boot to be a replay.
        if has_gaps or is_whole and record.mark is None:
            return self._promote(repeats)
        self._current.boot = replace(self.boot, replayed=self.boot.replayed or is_whole)
        self._repeats, self._current.garbled = None, 0
        return []

    def _promote(self, repeats: _Draft) -> list[Boot]:
        """Closes the current boot, and makes the repeats the next one."""
        if self._current.garbled >= repeats.boot.line or repeats.seen.seqs[0]:
            self._current.garbled = 0  # That fragment is the next boot's.
        boots = self._current.close()
        self._current, self._repeats = repeats, None
        return boots

    def _start_boot(self, seq: int) -> list[Boot]:
        """Closes the current boot. The next one's first intact record is `seq`."""
        boots = []
        if self._repeats and self._current.ended and not self._repeats.seen.seqs[0]:
            boots = self._promote(self._repeats)  # It may have died before a record differed.
        following = _Draft()
        if seq:
            following.garbled, self._current.garbled = self._current.garbled, 0
        boots += self._current.close()
        self._current, self._repeats = following, None
        return boots


def split(chunks: Iterable[bytes]) -> Iterator[Boot]:
    splitter = Splitter()
    for chunk in chunks:
        yield from splitter.feed(chunk)
    yield from splitter.finish()


def parse(data: bytes) -> list[Boot]:
    return list(split([data]))


def read(path: Path) -> Iterator[Boot]:
    """The boots of one file. Only one is in memory at a time."""
    for file in opener.contents(str(path)):
        yield from split(file.stream)
