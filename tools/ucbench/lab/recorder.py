"""Records one boot from a console, answers the kernel's `ask`, and judges the log."""

import os
import time
from collections.abc import Callable, Set
from pathlib import Path
from typing import NamedTuple

from ucbench import kernel_options, logs, measurements, records, terminal
from ucbench.errors import UsageError
from ucbench.kernel_options import Options
from ucbench.lab.console import Console
from ucbench.logs import Boot
from ucbench.records import Record
from ucbench.study import failure_reasons

_RESEND_SECONDS = 1.0


class Outcome(NamedTuple):
    """`problems` is empty only for an intact, passing boot that ran what was asked."""

    ended: bool
    started: bool
    problems: list[str]
    unheeded: list[str]  # The problems that a report cannot see: it does not know the request.

    @property
    def mismatches(self) -> list[str]:
        """A plainer name for `unheeded`, which was released."""
        return self.unheeded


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
    splitter, responder = logs.Splitter(), _Responder(console, answer, before_answer, old_marks)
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
                splitter = logs.Splitter()
            progress.show(f"{label}: {file.tell()} bytes, {len(splitter.boot.records)} records")
        os.fsync(file.fileno())
    return unread


def judge(path: Path, asked: Options) -> Outcome:
    boots = list(logs.read(path))
    if not boots:
        return Outcome(False, False, ["the boot never returned: no record arrived"], [])
    problems = [text for boot in boots for text in failure_reasons(boot) + boot.damage]
    mismatches = _mismatches(boots[-1], asked) if boots[-1].ended else []
    return Outcome(any(boot.ended for boot in boots), True, problems + mismatches, mismatches)


def _mismatches(boot: Boot, asked: Options) -> list[str]:
    in_force = measurements.options(boot)
    missed = {key: value for key, value in asked.items() if in_force.get(key) != value}
    if missed:
        hint = "the answer came too late" if boot.first("ask") else "the image needs ask=SECONDS"
        return [f"the boot did not run with {kernel_options.join(missed)}: {hint}"]
    if "mode" not in asked:
        return []
    ran = {result.get("mode", "") for result in boot.all("result")}
    if not ran <= set(asked["mode"].split(",")):
        return [f"asked for mode={asked['mode']}, but the boot ran {', '.join(sorted(ran))}"]
    steps = in_force.get("steps", "load")
    if "steps" not in asked and "load" not in steps.split(","):
        return [f"asked for mode={asked['mode']}, but the image's steps={steps} has no load step"]
    return []
