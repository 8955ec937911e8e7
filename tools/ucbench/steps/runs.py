"""The types that the load step shares with budgets, comparisons and traces: runs and groups."""

import statistics
from array import array
from dataclasses import dataclass, field
from typing import NamedTuple

from ucbench.report.cells import median_of_known
from ucbench.steps.step import UNKNOWN, Machine

PHASES = ("gather", "wait", "flush", "load", "siblings", "release")
GOOD_OUTCOMES = {"updated", "reloaded", "ready", "current", "done"}
FREEZES = {"upgrade", "reload"}
STATES = ("spin", "idle", "guest")
CPU_COLUMNS = ("apic", "package", "core", *PHASES)
STATE_COLUMNS = ("wake", "stolen")  # A CPU has these only in some states.


class Key(NamedTuple):
    """Runs are pooled only if all of this is equal."""

    machine: Machine
    before: str
    target: str
    kind: str
    settings: str
    mode: str
    width: str
    state: str = "spin"

    @property
    def load(self) -> tuple[Machine, str, str, str]:
        """The machine and the update, without the mode and settings."""
        return self.machine, self.before, self.target, self.kind

    def follows(self, other: "Key") -> bool:
        """Whether this is the next upgrade after `other`. One boot can time both."""
        return (self.machine, self.before, self.kind, other.kind) == (
            other.machine, other.target, "upgrade", "upgrade"
        )

    @property
    def is_plain_serial(self) -> bool:
        return self.mode == "serial" and not self.width

    @property
    def revisions(self) -> str:
        return self.before if self.target == UNKNOWN else f"{self.before} -> {self.target}"

    @property
    def strategy(self) -> str:
        state = f"state={self.state}" if self.state != "spin" else ""
        words = (self.mode, self.width and f"width={self.width}", self.settings, state)
        return " ".join(word for word in words if word)


class Cpu(NamedTuple):
    apic: int
    package: int
    core: int
    phases: list[float]
    wake: float = 0.0  # From the order until its first phase begins.
    stolen: float = 0.0


@dataclass(slots=True)
class Run:
    """Times are in the machine's unit. `time` is None if no window closed."""

    key: Key
    outcome: str
    time: float | None = None
    longest: dict[str, float] = field(default_factory=dict)
    spans: dict[str, float] = field(default_factory=dict)
    tick: float = 1.0
    packed_cpus: "array[int] | None" = None
    floor: float | None = None
    wake: float | None = None  # This and `stolen` are the longest of any CPU.
    stolen: float | None = None
    mhz: int | None = None
    sleep: str | None = None
    verified: bool | None = None
    number: str = UNKNOWN  # In its boot.
    threads: dict[str, int] = field(default_factory=dict)  # How many had each outcome.

    def cpus(self) -> list[Cpu]:
        """In the order of the topology, so that siblings are neighbours."""
        packed, size = self.packed_cpus or array("Q"), len(CPU_COLUMNS + STATE_COLUMNS)
        rows = (packed[start:start + size] for start in range(0, len(packed), size))
        cpus = []
        for apic, package, core, *ticks in rows:
            *phases, wake, stolen = (count * self.tick for count in ticks)
            cpus.append(Cpu(apic, package, core, phases, wake, stolen))
        return sorted(cpus, key=lambda cpu: (cpu.package, cpu.core, cpu.apic))


@dataclass
class Group:
    boots: int = 0
    failures: int = 0
    damaged: int = 0
    # The runs that count, a list for each boot.
    timed: list[list[Run]] = field(default_factory=list)
    # A failed run, to draw if there is nothing better.
    failed_example: Run | None = None
    # Whether every guest's work came out right, in failed boots too. None if none was checked.
    verified: bool | None = None

    @property
    def runs(self) -> list[Run]:
        return [run for runs in self.timed for run in runs]

    @property
    def times(self) -> list[float]:
        return _times(self.runs)

    @property
    def boot_medians(self) -> list[float]:
        return [statistics.median(_times(runs)) for runs in self.timed]

    def median_of(self, name: str) -> float | None:
        """Of a figure that only some runs have, such as `floor`."""
        return median_of_known(getattr(run, name) for run in self.runs)

    @property
    def typical(self) -> Run | None:
        runs = sorted(self.runs, key=lambda run: run.time or 0)
        return runs[(len(runs) - 1) // 2] if runs else self.failed_example


def _times(runs: list[Run]) -> list[float]:
    return [run.time for run in runs if run.time]
