"""Pools the boots of many logs, and decides which of their numbers can be trusted."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ucbench import logs, measurements, terminal, walk
from ucbench.errors import Failure
from ucbench.logs import Boot
from ucbench.measurements import FREEZES, GOOD_OUTCOMES, Key, Machine, Measurements, Run, Stage

# A campaign's boots that the operator, not the machine, cut short.
UNFINISHED_SUFFIXES = (".partial", ".interrupted")
NO_RECORDS = "no records: the boot never returned, or its console is another port"


class Problem(NamedTuple):
    file: str
    boot: int | None  # Counted from 1 within the file.
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f', boot {self.boot}' if self.boot else ''}: {self.message}"


@dataclass
class Group:
    boots: int = 0
    failures: int = 0
    damaged: int = 0
    # The runs that count, a list for each boot.
    timed: list[list[Run]] = field(default_factory=list)
    # A failed run, to draw if there is nothing better.
    failed_example: Run | None = None

    @property
    def runs(self) -> list[Run]:
        return [run for runs in self.timed for run in runs]

    @property
    def times(self) -> list[float]:
        return _times(self.runs)

    @property
    def boot_medians(self) -> list[float]:
        return [statistics.median(_times(runs)) for runs in self.timed]

    @property
    def typical(self) -> Run | None:
        runs = sorted(self.runs, key=lambda run: run.time or 0)
        return runs[(len(runs) - 1) // 2] if runs else self.failed_example


def _times(runs: list[Run]) -> list[float]:
    return [run.time for run in runs if run.time]


class Study:
    def __init__(self, keep_cpus: bool = False) -> None:
        self._keep_cpus = keep_cpus
        self.boots = self.failures = self.damaged = 0
        self.inputs: list[str] = []  # The files that were taken for logs.
        self.problems: list[Problem] = []
        self.notices: dict[str, int] = defaultdict(int)
        self.groups: dict[Key, Group] = defaultdict(Group)
        self.startup: dict[tuple[Machine, str], list[float]] = defaultdict(list)
        self.costs: dict[tuple[Stage, str], list[tuple[float, ...]]] = defaultdict(list)
        self.slowdowns: dict[tuple[Stage, str, int | None, str], list[tuple[float, ...]]] = (
            defaultdict(list)
        )

    def ordered_groups(self) -> list[tuple[Key, Group]]:
        """By machine and revisions, with serial first because the others are measured by it."""
        def order(key: Key) -> tuple[object, ...]:
            return key.load, key.settings, key.mode != "serial", key.mode, len(key.width), key.width

        return [(key, self.groups[key]) for key in sorted(self.groups, key=order)]

    def freezes(self) -> list[tuple[Key, Group]]:
        groups = self.ordered_groups()
        return [(key, group) for key, group in groups if key.kind in FREEZES and group.timed]

    def read(self, paths: Sequence[Path]) -> "Study":
        files = walk.files(paths, _is_ignored)
        with terminal.Progress() as progress:
            for index, file in enumerate(files, 1):
                path = Path(file.path)
                must_be_log = file.named or any(map(logs.has_log_name, file.names))
                if file.error:
                    self.problems.append(Problem(str(path), None, file.error))
                if not file.regular and not file.named or file.error:
                    continue
                if must_be_log:
                    self.inputs.append(file.path)
                number = 0
                try:
                    # The kernel's own image holds text that looks like the remains of a record.
                    boots = (b for b in logs.read(path) if b.records or must_be_log or number)
                    for number, boot in enumerate(boots, 1):
                        self.add(boot, str(path), number)
                        progress.show(f"file {index} of {len(files)}, {self.boots} boots")
                except Failure as failure:
                    if must_be_log or not isinstance(failure, logs.Unopened):
                        reason = str(failure).removeprefix(f"{path}: ")
                        self.problems.append(Problem(str(path), None, reason))
                    continue
                if must_be_log and not number:
                    self.add(Boot(1, damage=[NO_RECORDS]), str(path), None)
        if not self.boots and not self.problems:
            raise Failure(f"no ucodebench logs in {', '.join(map(str, paths))}")
        return self

    def add(self, boot: Boot, file: str, number: int | None) -> None:
        damage = list(boot.damage)
        trusted = not damage or boot.coherent and all(map(boot.first, ("clock", "machine")))
        try:
            found = measurements.measure(boot, self._keep_cpus)
        except measurements.Malformed as error:
            found, trusted = measurements.unmeasured(boot), False
            damage.append(str(error))
        failed_runs = [run for run in found.runs if run.outcome not in GOOD_OUTCOMES]
        reasons = failure_reasons(boot)
        failed = bool(reasons) or not boot.passed
        if not found.runs and (failed or damage):
            found.runs = measurements.unmeasured(boot).runs
        self.boots += 1
        self.failures += failed
        self.damaged += bool(damage) and boot.ended
        self.problems += [Problem(file, number, message) for message in reasons + damage]
        for message in dict.fromkeys(fields.get("message", "") for fields in boot.all("warning")):
            self.notices[message] += 1
        if boot.replayed:
            self.notices[f"{file} repeats a boot byte for byte, which counts once"] += 1
        # A failure that no run accounts for is laid on all of them.
        blame_all = not boot.ended or failed and not failed_runs
        self._add_runs(found.runs, trusted, blame_all, bool(damage) and boot.ended)
        if trusted and not failed:
            self._add_steps(found)

    def _add_runs(self, runs: list[Run], trusted: bool, blame_all: bool, damaged: bool) -> None:
        by_key = defaultdict(list)
        for run in runs:
            by_key[run.key].append(run)
        for key, alike in by_key.items():
            group = self.groups[key]
            failed = [
                run for run in alike
                if blame_all or run.outcome not in (*GOOD_OUTCOMES, measurements.UNKNOWN)
            ]
            group.boots += 1
            group.failures += bool(failed)
            group.damaged += damaged
            if not trusted or key.kind not in (*FREEZES, "empty"):
                continue
            if failed and not group.failed_example:
                group.failed_example = failed[0]
            timed = [run for run in alike if run.time and run.outcome in GOOD_OUTCOMES]
            if timed and not blame_all:
                group.timed.append(timed)

    def _add_steps(self, found: Measurements) -> None:
        for name, time in found.startup.items():
            self.startup[found.machine, name].append(time)
        for cost, times in found.costs.items():
            self.costs[cost].append(times)
        for point, figures in found.slowdowns.items():
            self.slowdowns[point].append(figures)


def failure_reasons(boot: Boot) -> list[str]:
    """What the kernel itself said went wrong."""
    reasons = [
        f"run {result.get('run')} ({result.get('mode')}) ended {result.get('outcome')}"
        for result in boot.all("result") if result.get("outcome") not in GOOD_OUTCOMES
    ]
    reasons += [f"error {error.get('code')}: {error.get('message')}" for error in boot.all("error")]
    if not reasons and boot.ended and not boot.passed:
        reasons.append("the verdict is fail")
    return reasons


def _is_ignored(name: str) -> bool:
    return name.startswith(".") or name.endswith(UNFINISHED_SUFFIXES)
