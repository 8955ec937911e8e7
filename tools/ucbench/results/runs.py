"""The `load` step: how long each run froze the machine, pooled by mode, state and settings."""

import statistics
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter

from ucbench.log.boot import GOOD_OUTCOMES, Fields
from ucbench.results.cores import COLUMNS, Cores, summarise
from ucbench.results.source import (
    UNKNOWN, Machine, Malformed, Source, Status, grouped, listed, median_of_known, middle,
    number, optional_number,
)

PHASES = ("gather", "wait", "flush", "load", "siblings", "release")
FREEZES = {"upgrade", "reload"}

Jump = tuple[Machine, str, str]  # From one revision to another.

_STATES = ("spin", "idle", "guest")
_CPU_COLUMNS = ("apic", "package", "core", *PHASES)
_STATE_COLUMNS = ("wake", "stolen")  # A CPU has these only in some states.
# Settings that change what is measured, and their defaults.
_SETTINGS = {"flush": "off", "cache": "clean", "nmi": "off", "stage": "off", "scope": "core",
             "like": ""}
_CORE_COLUMNS = itemgetter(*COLUMNS)
_DEFAULT_WIDTH = {"serial": "1", "package": "1"}


@dataclass(frozen=True, slots=True)
class Key:
    """Runs are pooled only if all of this is equal."""

    machine: Machine
    before: str
    target: str  # What was to be loaded, so that a failed load counts against its group.
    kind: str
    settings: tuple[tuple[str, str], ...]  # Those that are not at their defaults.
    mode: str
    width: str  # Empty if it is the mode's own.
    state: str

    @property
    def jump(self) -> Jump:
        return self.machine, self.before, self.target

    @property
    def load(self) -> tuple[Jump, str]:
        return self.jump, self.kind

    @property
    def is_plain_serial(self) -> bool:
        return self.mode == "serial" and not self.width

    @property
    def is_ramp(self) -> bool:
        """Its freeze is an experiment's, which no loader would have."""
        return self.mode == "ramp"

    def follows(self, other: "Key") -> bool:
        """Whether this is the next upgrade after `other`. One boot can time both."""
        return (self.machine, self.before, self.kind, other.kind) == (
            other.machine, other.target, "upgrade", "upgrade")


@dataclass(frozen=True, slots=True)
class Cpu:
    apic: int
    package: int
    core: int
    phases: list[float]
    wake: float  # From the order until its first phase begins.
    stolen: float


@dataclass(frozen=True, slots=True)
class Run:
    """Times are in the machine's unit. `time` is None if no window closed."""

    key: Key
    outcome: str
    number: str = UNKNOWN  # In its boot.
    threads: Counter[str] = field(default_factory=Counter)  # By outcome.
    time: float | None = None
    floor: float | None = None
    wake: float | None = None  # This and `stolen` are the longest of any CPU.
    stolen: float | None = None
    phases: dict[str, tuple[float, float]] = field(default_factory=dict)  # Longest, and span.
    mhz: int | None = None
    mhz_min: int | None = None
    sleep: str | None = None
    verified: bool | None = None
    tick: float = 1.0
    packed_cpus: "array[int] | None" = None
    cores: Cores | None = None

    def cpus(self) -> list[Cpu]:
        """In the order of the topology, so that siblings are neighbours."""
        packed, size = self.packed_cpus or array("Q"), len(_CPU_COLUMNS + _STATE_COLUMNS)
        cpus = []
        for start in range(0, len(packed), size):
            apic, package, core, *ticks = packed[start:start + size]
            *phases, wake, stolen = (count * self.tick for count in ticks)
            cpus.append(Cpu(apic, package, core, phases, wake, stolen))
        return sorted(cpus, key=lambda cpu: (cpu.package, cpu.core, cpu.apic))


@dataclass(frozen=True, slots=True)
class Group:
    key: Key
    boots: int
    failures: int
    damaged: int
    timed: list[list[Run]]  # The runs that count, a list for each boot.
    typical: Run | None  # The median run, or else a failed one. Only it keeps its CPUs.
    verified: bool | None  # Whether every guest's work came out right, in failed boots too.

    @property
    def runs(self) -> list[Run]:
        return [run for runs in self.timed for run in runs]

    @property
    def times(self) -> list[float]:
        return [run.time or 0 for run in self.runs]

    @property
    def is_freeze(self) -> bool:
        return self.key.kind in FREEZES and bool(self.timed)

    def median_of(self, name: str) -> float | None:
        return median_of_known(getattr(run, name) for run in self.runs)


@dataclass
class _Parts:
    """What a run's `update`, `cpu` and `phase` records say."""

    before: set[str] = field(default_factory=set)
    targets: set[str] = field(default_factory=set)
    phases: list[Fields] = field(default_factory=list)
    cpus: "array[int]" = field(default_factory=lambda: array("Q"))
    longest: dict[str, int] = field(default_factory=dict)  # By name in _STATE_COLUMNS.
    threads: Counter[str] = field(default_factory=Counter)
    pending: list[Fields] = field(default_factory=list)  # `cpu` records, until the `result`.
    cores: Cores | None = None

    def close(self, result: Fields, source: Source, keep_cpus: bool) -> None:
        cpus, self.pending = self.pending, []
        self.before.update(cpu["before"] for cpu in cpus if "before" in cpu)
        self.threads.update(cpu.get("outcome", UNKNOWN) for cpu in cpus)
        # This shows the target even if its `update` record was lost.
        self.targets.update(cpu["after"] for cpu in cpus
                            if cpu.get("outcome") in ("updated", "reloaded") and "after" in cpu)
        for name in _STATE_COLUMNS:
            if times := [number(cpu, "cpu", name) for cpu in cpus if name in cpu]:
                self.longest[name] = max(times)
        for cpu in cpus if keep_cpus else ():
            self.cpus.extend(number(cpu, "cpu", name) for name in _CPU_COLUMNS)
            self.cpus.extend(int(cpu.get(name, 0)) for name in _STATE_COLUMNS)
        if str(len(cpus)) == source.machine.threads and result.get("kind") in FREEZES:
            floor = (optional_number(result, "result", "floor") or 0) * source.tick
            try:
                columns = [*zip(*map(_CORE_COLUMNS, cpus)),
                           *([cpu.get(name, 0) for cpu in cpus] for name in ("wake", "wave"))]
                ticks = [array("Q", list(map(int, column))) for column in columns]
                self.cores = summarise(zip(*ticks), source.tick, floor)
            except (KeyError, ValueError, OverflowError):
                raise Malformed("a cpu record has no valid time") from None


def key_of(machine: Machine, result: Fields, before: str = UNKNOWN, target: str = UNKNOWN) -> Key:
    """With no other records of the run, as in a digest, the boot CPU's revisions stand for all."""
    mode, width = result.get("mode", UNKNOWN), result.get("width", "")
    return Key(
        machine,
        before=result.get("before", UNKNOWN) if before == UNKNOWN else before,
        target=result.get("target", UNKNOWN) if target == UNKNOWN else target,
        kind=result.get("kind", UNKNOWN),
        settings=tuple((name, result[name]) for name, usual in _SETTINGS.items()
                       if result.get(name, usual) != usual),
        mode=mode,
        width="" if width == _DEFAULT_WIDTH.get(mode, "0") else width,
        state=result.get("state", "spin"),
    )


def parse(source: Source, keep_cpus: bool) -> Iterator[Run]:
    """`keep_cpus` asks for each CPU's times, to draw them."""
    parts: dict[str | None, _Parts] = defaultdict(_Parts)
    for record in source.boot.each("update", "cpu", "phase", "result"):
        fields = record.fields
        own = parts[fields.get("run")]
        if record.type == "cpu":
            own.pending.append(fields)
        elif record.type == "phase":
            own.phases.append(fields)
        elif record.type == "result":
            own.close(fields, source, keep_cpus)
        elif "revision" in fields:
            own.targets.add(fields["revision"])
    # Before `scope=`, a CPU that announced a scope got one write for each.
    scope = {"scope": "announced"} if source.boot.first("uniform") else {}
    for result in (scope | fields for fields in source.boot.all("result")):
        own, tick = parts[run := result.get("run", UNKNOWN)], source.tick
        longest = {name: ticks * tick for name, ticks in own.longest.items()}
        yield Run(
            key_of(source.machine, result, listed(own.before), listed(own.targets)),
            result.get("outcome", UNKNOWN), run, own.threads,
            time=number(result, "result", "ticks") * tick or None,
            floor=(optional_number(result, "result", "floor") or 0) * tick or None,
            wake=longest.get("wake"), stolen=longest.get("stolen"),
            phases={phase.get("name", UNKNOWN): (number(phase, "phase", "max") * tick,
                                                 number(phase, "phase", "ticks") * tick)
                    for phase in own.phases},
            mhz=optional_number(result, "result", "mhz"), sleep=result.get("sleep"),
            mhz_min=optional_number(result, "result", "mhz_min"), cores=own.cores,
            verified=result["verified"] == "yes" if "verified" in result else None,
            tick=tick, packed_cpus=own.cpus if keep_cpus else None,
        )


def _group(key: Key, boots: list[tuple[list[Run], Status, bool]]) -> Group:
    timed, failed, failures = [], [], 0
    for runs, status, all_failed in boots:
        bad = [run for run in runs
               if all_failed or status.failed and run.outcome not in GOOD_OUTCOMES]
        failures += bool(bad)
        if status.trusted and key.kind in (*FREEZES, "empty"):
            failed += bad
            good = [run for run in runs if run.time and run.outcome in GOOD_OUTCOMES]
            if good and not all_failed:
                timed.append(good)
    typical = middle((run for runs in timed for run in runs), lambda run: run.time or 0)
    checks = {run.verified for runs, _, _ in boots for run in runs} - {None}
    return Group(
        key, len(boots), failures, sum(status.damaged for _, status, _ in boots),
        [[replace(run, packed_cpus=None) if run.packed_cpus else run for run in runs]
         for runs in timed],
        typical=typical or next(iter(failed), None),
        verified=all(checks) if checks else None,
    )


def pool(boots: Iterable[tuple[Sequence[Run], Status]]) -> list[Group]:
    """Serial is first, since the others are compared with it. A mode's states are neighbours."""
    def order(key: Key) -> tuple[object, ...]:
        mode = key.mode != "serial", key.mode, len(key.width), key.width
        return key.load, key.settings, mode, [key.state != state for state in _STATES], key.state

    by_key = defaultdict(list)
    for runs, status in boots:
        # If the boot failed and no run did, every run counts as failed.
        all_failed = not status.ended or (
            status.failed and all(run.outcome in GOOD_OUTCOMES for run in runs))
        for key, alike in grouped(runs, lambda run: run.key).items():
            by_key[key].append((alike, status, all_failed))
    return [_group(key, by_key[key]) for key in sorted(by_key, key=order)]


def against_serial(groups: Iterable[Group]) -> Iterator[tuple[Key, float, Key, float]]:
    """Each mode's median beside serial's: for the same upgrade, else the one before or after."""
    medians = {group.key: statistics.median(group.times)
               for group in groups if group.is_freeze and not group.key.is_ramp}
    serial = grouped((key for key in medians if key.is_plain_serial),
                     lambda key: (key.machine, key.settings, key.state))
    for key in (key for key in medians if not key.is_plain_serial):
        alike = serial.get((key.machine, key.settings, key.state), [])
        same = [other for other in alike if other.load == key.load]
        for other in same or [one for one in alike if one.follows(key) or key.follows(one)]:
            yield key, medians[key], other, medians[other]
