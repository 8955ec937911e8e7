"""Records one boot from a console, answers the kernel's `ask`, and judges the log.

Many consoles replay their history when a session opens, so a boot is taken for what it shows:

  new       it waited at `ask` for our answer, or began long after the console opened
  replayed  it has the mark of an earlier boot, or an answer that we did not send
  doubtful  any other. It is held back, and is history if a new one follows
"""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ucbench import terminal
from ucbench.errors import writing
from ucbench.files import output
from ucbench.kernel_options import Options
from ucbench.lab.console import Console
from ucbench.log import records
from ucbench.log.boot import Boot
from ucbench.log.records import Record
from ucbench.log.splitter import Splitter, read

_REPLAY_SECONDS = 10  # Longer than SSH takes to log in, and shorter than a server's firmware runs.
_QUIET_SECONDS = 0.3  # A replay runs on past its `ask`, whereas a live kernel waits there.
_RESEND_SECONDS = 1.0


class Outcome(NamedTuple):
    """`problems` is empty only for an intact, passing boot that ran what was asked."""

    ended: bool
    started: bool
    problems: list[str]
    ran_other_options: bool = False


class _Responder:
    """Sends the options while the kernel waits for them. Firmware would take them for keys."""

    def __init__(self, console: Console, options: Options, prepare: Callable[[], None]) -> None:
        self._console, self._options, self._prepare = console, options, prepare
        self._ask: Record | None = None
        self._next = self._expiry = 0.0
        self._answered: set[str | None] = set()

    def poll(self, boot: Boot, is_quiet: bool) -> None:
        # A repeated `ask` is not a new record, so it stays the last one.
        ask = boot.records[-1] if boot.records else None
        if not self._options or not ask or ask.type != "ask":
            return
        now = time.monotonic()
        if ask != self._ask:
            seconds = ask.fields.get("seconds", "")
            self._ask, self._expiry = ask, now + (int(seconds) if seconds.isdecimal() else 0)
            self._next = now + _QUIET_SECONDS
            self._prepare()  # This may be slow, so read the console again before answering.
        elif is_quiet and self._next <= now < self._expiry:
            self._console.write(records.encode(0, "options", self._options))
            self._next = now + _RESEND_SECONDS
            self._answered.add(ask.mark)

    def woke(self, boot: Boot) -> bool:
        """Whether it went on after our answer."""
        last = boot.records[-1]
        return last.mark in self._answered and last.type != "ask"


class Recorder:
    """Writes a console's raw bytes to a new file for each boot, as they come."""

    def __init__(self, console: Console, may_replay: bool, old_marks: Iterable[str] = ()) -> None:
        self._console, self._may_replay = console, may_replay
        self._old_marks = set[str | None](old_marks)
        self._unread = b""  # What followed the last `end`.
        self._held: list[tuple[Boot, bytes]] = []
        self._is_early: dict[str | None, bool] = {}  # By mark.
        self._splitter = Splitter()

    def discard(self, seconds: float) -> None:
        self._unread, deadline = b"", time.monotonic() + seconds
        while True:
            self._console.read()
            if time.monotonic() >= deadline:
                break

    def record(self, path: Path, seconds: float, answer: Options, label: str,
               before_answer: Callable[[], None] = lambda: None, after_reset: bool = False) -> None:
        """Until the `end` of a new boot, or the time limit. Then call `settle`."""
        self._console.expect_boot()
        self._responder = _Responder(self._console, answer, before_answer)
        self._answers, self._label, self._held = bool(answer), label, []
        self._reset = time.monotonic() if after_reset else self._console.opened
        self._splitter = Splitter()
        self._old_marks |= self._is_early.keys() - {None}
        self._is_early = {}
        self._start = self._end = 0  # Of the current boot's records in the file.
        deadline, ended = time.monotonic() + seconds, False
        with writing(path), path.open("x+b") as file, terminal.Progress() as progress:
            while not ended and time.monotonic() < deadline:
                data = self._unread or self._console.read()
                lines = iter(data.splitlines(keepends=True))
                ended = any(self._take(file, line) for line in lines)
                self._unread = b"".join(lines)
                file.flush()
                boot = self._splitter.boot
                self._responder.poll(boot, is_quiet=not data)
                progress.show(f"{label}: {file.tell()} bytes, {len(boot.records)} records")
            os.fsync(file.fileno())

    def _take(self, file: BinaryIO, line: bytes) -> bool:
        """Returns whether it ends a new boot."""
        file.write(line)
        count = len(self._splitter.boot.records)
        finished, boot = self._splitter.feed(line), self._splitter.boot
        for earlier in finished:
            if earlier.records and self._is_new(earlier) and earlier.ended:
                return True
            if earlier.records:
                self._keep_if_new(file, earlier)
        if not boot.records or not finished and len(boot.records) == count:
            return False
        self._end, since = file.tell(), max(self._reset, self._console.opened)
        self._is_early.setdefault(boot.records[0].mark, time.monotonic() - since < _REPLAY_SECONDS)
        return boot.ended and self._keep_if_new(file, boot)

    def _is_replayed(self, boot: Boot) -> bool:
        return boot.marks <= self._old_marks or self._answers and bool(boot.first("answer"))

    def _is_new(self, boot: Boot) -> bool:
        is_doubtful = self._may_replay and self._is_early.get(boot.records[0].mark, True)
        return self._responder.woke(boot) or not (is_doubtful or self._is_replayed(boot))

    def _keep_if_new(self, file: BinaryIO, boot: Boot) -> bool:
        """Any other leaves the file at once, lest an interruption make it the campaign's."""
        if self._is_new(boot):
            self._start = self._end
            return True
        file.seek(0)
        kept, cut, rest = file.read(self._start), file.read(self._end - self._start), file.read()
        if self._is_replayed(boot):
            notice = "the console replayed an earlier boot, which is left out"
        else:
            notice = ("a boot came at once, and may be the console's history: waiting for a new "
                      "one (--no-replay would take it)")
            self._held = [one for one in self._held if not one[0].passed] + [(boot, cut)]
        file.truncate(file.seek(self._start))
        file.write(rest)
        self._end, self._splitter = self._start, Splitter()
        self._splitter.feed(kept + rest)
        self._old_marks |= boot.marks - {None}
        terminal.say(f"{self._label}: {notice}")
        return False

    def settle(self, path: Path, may_pass: bool = True) -> bool:
        """If no new boot came, puts back the last doubtful one and any that failed. True if so."""
        boot = self._splitter.boot
        held = [data for one, data in self._held if not one.passed or may_pass and not boot.records]
        if not held or boot.records and self._is_new(boot):
            return False
        output.write(path, b"".join(held) + path.read_bytes(), output.ANYTHING)
        return True


def judge(path: Path, asked: Options) -> Outcome:
    boots = list(read(path))
    if not boots:
        return Outcome(False, False, ["the boot never returned: no record arrived"])
    problems = [text for boot in boots for text in boot.failures + boot.damage]
    mismatch = boots[-1].request.mismatch(asked) if boots[-1].ended else ""
    return Outcome(any(boot.ended for boot in boots), True,
                   problems + [mismatch] * bool(mismatch), bool(mismatch))
