"""Records one boot from a console, answers the kernel's `ask`, and judges the log."""

import os
import time
from collections.abc import Callable, Set
from pathlib import Path
from typing import NamedTuple

from ucbench import terminal
from ucbench.errors import UsageError
from ucbench.kernel_options import Options
from ucbench.lab.console import Console
from ucbench.log import records
from ucbench.log.boot import Boot
from ucbench.log.records import Record
from ucbench.log.splitter import Splitter, read

_RESEND_SECONDS = 1.0


class Outcome(NamedTuple):
    """`problems` is empty only for an intact, passing boot that ran what was asked."""

    ended: bool
    started: bool
    problems: list[str]
    ran_other_options: bool = False


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise UsageError(f"{path} exists, and a log is never overwritten")


class _Responder:
    """Sends the options while the kernel waits for them. Firmware would take them for keys."""

    def __init__(
        self, console: Console, options: Options, prepare: Callable[[], None], old_marks: Set[str]
    ) -> None:
        self._console, self._options = console, options
        self._prepare, self._old_marks = prepare, old_marks
        self._ask: Record | None = None
        self._next = self._expiry = 0.0
        self.answered = False

    def poll(self, boot: Boot) -> None:
        # A repeated `ask` is not a new record, so it stays the last one.
        ask = boot.records[-1] if boot.records else None
        if not self._options or not ask or ask.type != "ask":
            return
        now = time.monotonic()
        if ask is not self._ask:
            seconds = ask.fields.get("seconds", "")
            self._ask, self._expiry = ask, now + (int(seconds) if seconds.isdecimal() else 0)
            # A replayed log runs on past its `ask`, whereas a live kernel waits there.
            self._next = now + (_RESEND_SECONDS if ask.mark in self._old_marks else 0)
            self._prepare()  # This may be slow, so read the console again before answering.
        elif self._next <= now < self._expiry:
            self._console.write(records.encode(0, "options", self._options))
            self._next, self.answered = now + _RESEND_SECONDS, True


def record(
    console: Console, path: Path, seconds: float, answer: Options, label: str, *,
    unread: bytes = b"", before_answer: Callable[[], None] = lambda: None,
    old_marks: Set[str] = frozenset(),
) -> bytes:
    """Writes raw bytes to a new file as they come, until the `end` record or the time limit.

    Returns any bytes that followed `end`, which are the next boot's `unread`. A boot with one of
    the `old_marks` is dropped: some consoles replay their history when a session opens.
    """
    splitter, responder = Splitter(), _Responder(console, answer, before_answer, old_marks)
    deadline, boots_seen = time.monotonic() + seconds, 0
    with path.open("xb") as file, terminal.Progress() as progress:
        while time.monotonic() < deadline:
            lines = iter((unread or console.read()).splitlines(keepends=True))
            ended = False
            for line in lines:
                file.write(line)
                finished = splitter.feed(line)
                boots_seen += len(finished)
                if ended := any(boot.ended for boot in (*finished, splitter.boot)):
                    break
            unread = b"".join(lines)
            file.flush()
            if not ended:
                responder.poll(splitter.boot)
            elif boots_seen or responder.answered or not splitter.boot.marks <= old_marks:
                break
            else:
                terminal.say(f"{label}: the console replayed an earlier boot, which is left out")
                file.seek(0)
                file.truncate()
                splitter = Splitter()
            progress.show(f"{label}: {file.tell()} bytes, {len(splitter.boot.records)} records")
        os.fsync(file.fileno())
    return unread


def judge(path: Path, asked: Options) -> Outcome:
    boots = list(read(path))
    if not boots:
        return Outcome(False, False, ["the boot never returned: no record arrived"])
    problems = [text for boot in boots for text in boot.failures + boot.damage]
    mismatch = boots[-1].request.mismatch(asked) if boots[-1].ended else ""
    return Outcome(any(boot.ended for boot in boots), True,
                   problems + [mismatch] * bool(mismatch), bool(mismatch))
