"""Finds the records in the bytes from a serial line, as they arrive.

We can strip noise freely: a wrong guess fails the CRC. Dropping NULs also decodes UTF-16, even
where it starts in the middle of a file.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ucbench.log import records
from ucbench.log.records import Record
from ucbench.log.rejoin import BrokenRecord

LONGEST_RECORD = 1 << 14

# An escape sequence that was cut short must not swallow the U of a record.
_ESCAPE = re.compile(
    rb"\x1b(?:\[[0-?]*(?!UCB1)[@-~]|\][^\x07\x1b]{0,200}\x07|[ -/]?(?!UCB1)[0-~])"
)
_UNPRINTABLE = bytes([*range(0x20), *range(0x7F, 0x100)])
_START = re.compile(rb"(?=UCB1 \d+(?: |$))")
_CUT_START = re.compile(rb"(?<![A-Za-z])U(C(B(1 ?)?)?)?$")
_TAIL = re.compile(rb"=\S* \*[0-9a-f]{8}$")


@dataclass(frozen=True, slots=True)
class Fragment:
    """What is left of a record that was cut or garbled."""

    text: bytes


Found = tuple[int, Record | Fragment]


class Scanner:
    """Yields each record and fragment with its line number."""

    def __init__(self) -> None:
        self._line = 1
        self._rest = b""
        self._after_return = False
        # A record that later lines may yet complete, and its line.
        self._open: tuple[int, BrokenRecord] | None = None
        # Its fragment, if they do not. A line that only ends in "UC" leaves none.
        self._fragment: Found | None = None

    def feed(self, data: bytes) -> Iterator[Found]:
        data = data.replace(b"\0", b"")
        if not data:
            return
        if self._after_return:
            data = data.removeprefix(b"\n")
        self._after_return = data.endswith(b"\r")
        *lines, self._rest = (
            (self._rest + data).replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
        ).replace(b"\r", b"\n").split(b"\n")
        for line in lines:
            yield from self._scan(line)
            self._line += 1
        if len(self._rest) > LONGEST_RECORD:
            cut = max(self._rest.rfind(b"UCB1"), len(self._rest) - LONGEST_RECORD)
            yield from self._scan(self._rest[:cut])
            self._rest = self._rest[cut:]

    def finish(self) -> Iterator[Found]:
        yield from self._scan(self._rest)
        self._rest = b""
        yield from self._give_up()

    def _scan(self, line: bytes) -> Iterator[Found]:
        if not self._open and line.count(b"UCB1") == 1 and (record := records.parse(line)):
            yield self._line, record
            return
        before, *pieces = _START.split(_ESCAPE.sub(b"", line).translate(None, _UNPRINTABLE))
        if self._open and (record := self._open[1].add(before)):
            yield self._open[0], record
            self._open = self._fragment = None
        elif not self._fragment:
            if tail := _TAIL.search(before[-LONGEST_RECORD:]):
                yield self._line, Fragment(tail[0])
            elif start := _CUT_START.search(before, max(0, len(before) - len(b"UCB1 "))):
                self._open = self._line, BrokenRecord(before[:start.start()], start[0])
        if self._open and self._open[1].size > LONGEST_RECORD:
            yield from self._give_up()
        for piece in pieces:
            yield from self._give_up()
            if record := records.parse(piece):
                yield self._line, record
            else:
                self._open = self._line, BrokenRecord(before, piece[:LONGEST_RECORD])
                self._fragment = self._line, Fragment(piece[:LONGEST_RECORD])

    def _give_up(self) -> Iterator[Found]:
        if self._fragment:
            yield self._fragment
        self._open = self._fragment = None
