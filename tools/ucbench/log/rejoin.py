"""Rejoins a record that a terminal, a logger or a BMC spread over several lines.

Each row may carry a time stamp, or have lost the space at its edge, and a notice may stand between
two rows or at the end of one. We try the simplest joins first, and the CRC says which is right.
"""

import heapq
import re

from ucbench.log import records
from ucbench.log.records import Record

# As much of a text as could be the start of a record.
_VIABLE = re.compile(
    rb"UCB1 \d+ [^ =*]+( [^ =*]+=[^ *]*)*( \*[0-9a-f]{0,8}| [^ =*]*)?|U(C(B(1( \d* ?)?)?)?)?"
)
_CHECKSUM = re.compile(rb"\*[0-9a-f]{8}")
_CHECKSUM_END = re.compile(rb"[0-9a-f] *$")
_LONGEST_STAMP = 200
_LONGEST_NOTICE_WORD = 24
# These bound the time spent on a record that is really damaged, and the odds that a wrong join
# passes the CRC: under 1 in 250,000 even if every try were a whole record.
_MOST_SEARCHES, _MOST_TRIES, _MOST_ROWS = 8, 2000, 100
# How unlikely each repair is.
_ADD_SPACE, _DROP_ROW, _CUT_ROW = 1, 2, 6


class BrokenRecord:
    """The rows from a record's start on. `stamp` is what stood before it on its first line."""

    def __init__(self, stamp: bytes, start: bytes) -> None:
        self._stamp = stamp if len(stamp) <= _LONGEST_STAMP else b""
        self._rows = [start]
        self._plain = start
        self._searches = 0

    @property
    def size(self) -> int:
        return len(self._plain)

    def add(self, row: bytes) -> Record | None:
        """The record, if `row` completes it."""
        if not row:
            return None
        may_end = _CHECKSUM.search(row) or b"*" in self._plain and _CHECKSUM_END.search(row)
        self._rows.append(row)
        self._plain += row
        if record := records.parse(self._plain):
            return record
        if not may_end or self._searches == _MOST_SEARCHES or len(self._rows) > _MOST_ROWS:
            return None
        self._searches += 1
        return self._search()

    def _readings(self) -> set[tuple[bytes, ...]]:
        """The later rows as they are, less the stamp's length, and less its number of words."""
        rows, words = self._rows[1:], len(self._stamp.split())
        readings = {tuple(rows), tuple(row[len(self._stamp):] for row in rows)}
        if words:
            stamp = re.compile(rb"^ *(\S+ +){%d}\S+ ?" % (words - 1))
            readings.add(tuple(stamp.sub(b"", row) for row in rows))
        return readings

    def _search(self) -> Record | None:
        # (cost, how many rows are left, those rows, the text so far, whether to cut its end off)
        queue = [(0, len(rows), rows, self._rows[0], False) for rows in sorted(self._readings())]
        tried: set[object] = set()
        while queue and len(tried) < _MOST_TRIES:
            cost, left, rows, text, cut = heapq.heappop(queue)
            if (rows, text, cut) in tried:
                continue
            tried.add((rows, text, cut))
            viable = match.end() if (match := _VIABLE.match(text)) else 0
            if not left:
                if record := records.parse(text):
                    return record
            elif cut:
                for end in range(max(1, viable - _LONGEST_NOTICE_WORD), viable + 1):
                    heapq.heappush(queue, (cost, left, rows, text[:end], False))
            elif viable < len(text):
                heapq.heappush(queue, (cost + _CUT_ROW, left, rows, text, True))
            else:
                for extra, more in ((0, rows[0]), (_ADD_SPACE, b" " + rows[0]), (_DROP_ROW, b"")):
                    heapq.heappush(queue, (cost + extra, left - 1, rows[1:], text + more, False))
        return None
