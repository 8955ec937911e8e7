"""One record of the serial log: `UCB1 <seq> <type> key=value ... *<crc>`."""

import functools
import marshal
import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

_RECORD = re.compile(rb"(UCB1 (\d{1,10}) ([!-)+-~]+)([ -)+-~]*)) \*([0-9a-f]{8})")
_UNESCAPED = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) not in "%*")


@functools.lru_cache(maxsize=16)  # A boot's `begin` and `machine` are asked for many times.
def _decoded(body: str) -> dict[str, str]:
    pairs = (word.partition("=") for word in body.split())
    return {key: unquote(value) for key, _, value in pairs}


class Record(NamedTuple):
    """A record whose checksum was right. `body` is its fields, still encoded."""

    seq: int
    type: str
    body: str

    @property
    def mark(self) -> str | None:
        """The value of `boot`, without the cost of decoding every field."""
        _, key, rest = self.body.partition(" boot=")
        return rest.partition(" ")[0] if key else None

    @property
    def fields(self) -> dict[str, str]:
        body = self.body
        if "%" not in body and body.count("=") == body.count(" "):  # The usual case, made fast.
            words = iter(body[1:].replace("=", " ").split(" "))
            return dict(zip(words, words))
        return dict(_decoded(body))


class PackedRecords:
    """A list of records, compressed in blocks: a long boot prints half a million."""

    _BLOCK = 1024

    def __init__(self, records: Iterable[Record]) -> None:
        self._blocks: list[tuple[set[str], bytes]] = []  # With the types that each holds.
        self._tail: list[Record] = []
        for record in records:
            self.append(record)

    def append(self, record: Record) -> None:
        if len(self._tail) == self._BLOCK:
            rows = [(item.seq, item.type, item.body) for item in self._tail]
            self._blocks.append(({row[1] for row in rows}, zlib.compress(marshal.dumps(rows), 1)))
            self._tail = []
        self._tail.append(record)

    def _rows(self, block: int) -> list[tuple[int, str, str]]:
        return list(marshal.loads(zlib.decompress(self._blocks[block][1])))

    def select(self, types: Collection[str] | None) -> Iterator[Record]:
        """The records of these types, or all of them."""
        for block, (held, _) in enumerate(self._blocks):
            if wanted := held if types is None else held.intersection(types):
                yield from (Record(*row) for row in self._rows(block) if row[1] in wanted)
        yield from (record for record in self._tail if types is None or record.type in types)

    def __iter__(self) -> Iterator[Record]:
        return self.select(None)

    def __len__(self) -> int:
        return len(self._blocks) * self._BLOCK + len(self._tail)

    def __getitem__(self, index: int) -> Record:
        block, place = divmod(range(len(self))[index], self._BLOCK)
        return Record(*self._rows(block)[place]) if block < len(self._blocks) else self._tail[place]


def parse(text: bytes) -> Record | None:
    """The record that `text` starts with; None if there is none or its checksum is wrong."""
    match = _RECORD.match(text)
    if not match or zlib.crc32(match[1]) != int(match[5], 16):
        return None
    return Record(int(match[2]), match[3].decode(), match[4].decode())


def encode(seq: int, record_type: str, fields: Mapping[str, object]) -> bytes:
    """The line for a record, with its CR LF."""
    words = [
        f"{key}={quote(str(value), safe=_UNESCAPED, errors='surrogateescape')}"
        for key, value in fields.items()
    ]
    text = " ".join(["UCB1", str(seq), record_type, *words]).encode()
    return b"%s *%08x\r\n" % (text, zlib.crc32(text))
