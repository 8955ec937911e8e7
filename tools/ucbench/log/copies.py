"""Recognises the same boot in several files, however each copy was wrapped, packed or cut.

A `boot` mark has only 20 bits, so it is not enough. Two boots are the same if every record that
both have is equal, and one of those holds a time in TSC ticks. A digest numbers its records
anew, so it is matched by their content alone.
"""

import hashlib
from array import array
from bisect import bisect_left
from collections.abc import Sequence

from ucbench.log.records import PackedRecords, Record


def _hash(record: Record) -> int:
    return hash((record.type, record.body)) & 0xFFFFFFFF


def _is_quoted(record: Record) -> bool:
    """Whether a digest has this record just as its log does. A value that was cut ends in dots."""
    return record.type not in ("begin", "omitted", "end") and "... " not in record.body


class Fingerprint:
    """A hash of each record of a boot. Records are added in order of seq."""

    def __init__(self) -> None:
        self.seqs = array("Q")
        self.hashes = array("I")

    def add(self, record: Record) -> None:
        self.seqs.append(record.seq)
        self.hashes.append(_hash(record))

    def has(self, record: Record) -> bool:
        return _hash_at(self.seqs, self.hashes, record.seq) == _hash(record)


def _hash_at(seqs: Sequence[int], hashes: Sequence[int], seq: int) -> int | None:
    index = bisect_left(seqs, seq)
    return hashes[index] if index < len(seqs) and seqs[index] == seq else None


class Identity:
    """What is kept of a boot to know its copies by: four bytes a record if it is whole."""

    def __init__(self, records: list[Record] | PackedRecords, whole: bool, file: str,
                 number: int | None, is_digest: bool):
        self.file, self.number, self.whole, self.is_digest = file, number, whole, is_digest
        self.passed = bool(records) and " verdict=pass " in records[-1].body
        self.quoted = {_hash(item) for item in records if _is_quoted(item)} if is_digest else set()
        self.mark = records[0].mark if records else None
        self.hashes = array("I", map(_hash, records))
        self.seqs = range(len(records)) if whole else array("Q", (item.seq for item in records))
        self.timed = [] if whole else [item.seq for item in records if " ticks=" in item.body]

    @property
    def digest(self) -> bytes:
        return hashlib.blake2b(self.hashes, digest_size=16).digest()

    def is_part_of(self, other: "Identity") -> bool:
        """Whether this boot, which is not whole, is a copy of `other`."""
        for seq, own in zip(self.seqs, self.hashes):
            theirs = _hash_at(other.seqs, other.hashes, seq)
            if theirs != own and (theirs is not None or other.whole):
                return False
        return any(_hash_at(other.seqs, other.hashes, seq) is not None for seq in self.timed)

    def is_digest_of(self, log: "Identity") -> bool:
        """A log that lost records fails a report anyway, so one record in common is enough."""
        if not self.quoted or log.is_digest:
            return False
        if not log.whole:
            return not self.quoted.isdisjoint(log.hashes)
        return (self.passed == log.passed or not self.whole) and self.quoted.issubset(log.hashes)


class Index:
    """The distinct boots so far. Add whole ones first and digests last, so copies find them."""

    def __init__(self) -> None:
        self._whole: dict[bytes, Identity] = {}
        self._by_mark: dict[str | None, list[Identity]] = {}

    def original_of(self, boot: Identity) -> Identity | None:
        if boot.is_digest:
            if log := next(filter(boot.is_digest_of, self._by_mark.get(boot.mark, [])), None):
                return log
        if boot.whole:
            return self._whole.get(boot.digest)
        candidates = self._by_mark.get(boot.mark, []) if boot.timed else []
        return next((other for other in candidates if boot.is_part_of(other)), None)

    def add(self, boot: Identity) -> None:
        self._by_mark.setdefault(boot.mark, []).append(boot)
        if boot.whole:
            self._whole[boot.digest] = boot
