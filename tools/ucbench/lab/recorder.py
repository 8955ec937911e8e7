"""Records one boot from a console, and answers the kernel's `ask=` on the way."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from ucbench import kernel_options, logs, measurements, records, terminal
from ucbench.errors import UsageError
from ucbench.kernel_options import Options
from ucbench.lab.console import Console
from ucbench.logs import Boot
from ucbench.study import failure_reasons

_RESEND_SECONDS = 1.0


class Outcome(NamedTuple):
    """`problems` is empty only for an intact, passing boot that ran what was asked."""

    ended: bool
    started: bool
    problems: list[str]
    unheeded: list[str]  # Those problems that the log alone cannot show.


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise UsageError(f"{path} exists, and a log is never overwritten")


def record(console: Console, path: Path, seconds: float, answer: Options, label: str) -> None:
    """Writes raw bytes to a new file as they come, until the `end` record or the time limit."""
    splitter, size = logs.Splitter(), 0
    deadline, next_answer = time.monotonic() + seconds, 0.0
    with path.open("xb") as file, terminal.Progress() as progress:
        while time.monotonic() < deadline:
            data = console.read()
            size += file.write(data)
            file.flush()
            finished = splitter.feed(data)
            if any(boot.ended for boot in (*finished, splitter.boot)):
                break
            if answer and _listening(splitter.boot) and time.monotonic() >= next_answer:
                console.write(records.encode(0, "options", answer))
                next_answer = time.monotonic() + _RESEND_SECONDS
            progress.show(f"{label}: {size} bytes, {len(splitter.boot.records)} records")
        os.fsync(file.fileno())


def _listening(boot: Boot) -> bool:
    """Only the kernel may be typed at: firmware and GRUB would take the bytes for keys."""
    return bool(boot.records) and boot.records[-1].type == "ask"


def judge(path: Path, asked: Options) -> Outcome:
    boots = list(logs.read(path))
    if not boots:
        return Outcome(False, False, ["the boot never returned: no record arrived"], [])
    problems = [text for boot in boots for text in failure_reasons(boot) + boot.damage]
    unheeded = _unheeded(boots[-1], asked) if boots[-1].ended else []
    return Outcome(any(boot.ended for boot in boots), True, problems + unheeded, unheeded)


def _unheeded(boot: Boot, asked: Options) -> list[str]:
    in_force = measurements.options(boot)
    missed = {key: value for key, value in asked.items() if in_force.get(key) != value}
    if missed:
        hint = "the answer came too late" if boot.first("ask") else "the image needs ask=SECONDS"
        return [f"the boot did not run with {kernel_options.join(missed)}: {hint}"]
    ran = {result.get("mode", "") for result in boot.all("result")}
    if "mode" in asked and not ran <= set(asked["mode"].split(",")):
        return [f"asked for mode={asked['mode']}, but the boot ran {', '.join(sorted(ran))}"]
    return []
