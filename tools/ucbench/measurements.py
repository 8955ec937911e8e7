"""What one boot measured, as typed values that are small enough to keep by the thousand."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ucbench import kernel_options
from ucbench.logs import Boot

PHASES = ("gather", "wait", "flush", "load", "siblings", "release")
GOOD_OUTCOMES = {"updated", "reloaded", "ready", "current", "done"}
FREEZES = {"upgrade", "reload"}
UNKNOWN = "-"

# Settings that change what is measured, and the value at which each goes without saying.
_SETTINGS = {"flush": "off", "cache": "clean", "nmi": "off", "stage": "off"}
_USUAL_WIDTH = {"serial": "1", "package": "1"}
_CPU_COLUMNS = ("apic", "package", "core", *PHASES)

Fields = dict[str, str]


class Malformed(Exception):
    """A record has the right checksum but lacks a number that it must have."""


class Machine(NamedTuple):
    """A type of machine. `virtual` names the hypervisor or emulator, and is empty on hardware."""

    product: str
    model: str
    signature: str
    platform: str
    packages: str
    cores: str
    threads: str
    virtual: str
    unit: str  # Of its times: "us", or "ticks" if the TSC rate is unknown.

    def __str__(self) -> str:
        if not self.signature:
            return "unknown machine"
        names = ", ".join(name for name in (self.product, self.model) if name)
        shape = f"{self.packages}P/{self.cores}C/{self.threads}T"
        suffix = f", virtual ({self.virtual})" if self.virtual else ""
        return f"{names} [{self.signature}/{self.platform}], {shape}{suffix}"


class Key(NamedTuple):
    """Runs are pooled only if all of this is equal."""

    machine: Machine
    before: str
    target: str
    kind: str
    settings: str
    mode: str
    width: str

    @property
    def load(self) -> tuple[Machine, str, str, str]:
        """What was done to which machine, leaving out how."""
        return self.machine, self.before, self.target, self.kind

    def follows(self, other: "Key") -> bool:
        """Whether this is the next upgrade after `other`. One boot can time both."""
        return (self.machine, self.before, self.kind, other.kind) == (
            other.machine, other.target, "upgrade", "upgrade"
        )

    @property
    def revisions(self) -> str:
        return self.before if self.target == UNKNOWN else f"{self.before} -> {self.target}"

    @property
    def strategy(self) -> str:
        words = (self.mode, self.width and f"width={self.width}", self.settings)
        return " ".join(word for word in words if word)


class Cpu(NamedTuple):
    apic: int
    package: int
    core: int
    phases: list[float]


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

    def cpus(self) -> list[Cpu]:
        """In the order of the topology, so that siblings are neighbours."""
        packed, size = self.packed_cpus or array("Q"), len(_CPU_COLUMNS)
        rows = (packed[start:start + size] for start in range(0, len(packed), size))
        cpus = (Cpu(row[0], row[1], row[2], [t * self.tick for t in row[3:]]) for row in rows)
        return sorted(cpus, key=lambda cpu: (cpu.package, cpu.core, cpu.apic))


class Stage(NamedTuple):
    """One entry of `steps=`, and the revision that the machine ran at the time."""

    machine: Machine
    revision: str
    step: str


@dataclass
class Measurements:
    machine: Machine
    runs: list[Run]
    startup: dict[str, float] = field(default_factory=dict)
    costs: dict[tuple[Stage, str], tuple[float, ...]] = field(default_factory=dict)
    # (stage, workload, exit rate of a sweep point, policy): (slowdown, exits)
    slowdowns: dict[tuple[Stage, str, int | None, str], tuple[float, ...]] = field(
        default_factory=dict
    )


def options(boot: Boot) -> Fields:
    """The kernel's options, after any answer to `ask`."""
    text = " ".join(boot.first(source).get("options", "") for source in ("begin", "answer"))
    return kernel_options.split(text)


def unmeasured(boot: Boot) -> Measurements:
    """Stands for a boot that failed before it had a result."""
    machine = _machine(boot)
    mode = options(boot).get("mode", UNKNOWN)
    key = Key(machine, UNKNOWN, UNKNOWN, UNKNOWN, "", mode, "")
    return Measurements(machine, [Run(key, UNKNOWN)])


def measure(boot: Boot, keep_cpus: bool) -> Measurements:
    """Raises Malformed rather than guess at a number."""
    machine = _machine(boot)
    tick = 1e6 / _number(boot.first("clock"), "clock", "hz") if machine.unit == "us" else 1.0
    cpus, phases, updates = (_by_run(boot.all(name)) for name in ("cpu", "phase", "update"))
    found = Measurements(machine, [])
    for phase in phases.get(None, []):
        found.startup[phase.get("name", UNKNOWN)] = _number(phase, "phase", "ticks") * tick
    for result in boot.all("result"):
        number = result.get("run", UNKNOWN)
        key = _key(machine, result, cpus.get(number, []), updates.get(number, []))
        run = Run(key, result.get("outcome", UNKNOWN), tick=tick)
        run.time = _number(result, "result", "ticks") * tick or None
        for phase in phases.get(number, []):
            name = phase.get("name", UNKNOWN)
            run.longest[name] = _number(phase, "phase", "max") * tick
            run.spans[name] = _number(phase, "phase", "ticks") * tick
        if keep_cpus:
            run.packed_cpus = _pack(cpus.get(number, []))
        found.runs.append(run)
    _measure_steps(found, list(_staged(boot, machine, cpus)), tick)
    return found


def _number(fields: Fields, record_type: str, name: str) -> int:
    text = fields.get(name, "")
    if text.isascii() and text.isdigit() and len(text) <= 20 and int(text) < 1 << 64:
        return int(text)
    raise Malformed(f"a {record_type} record has no valid {name}")


def _machine(boot: Boot) -> Machine:
    fields = boot.first("machine")
    virtual = ""
    if boot.virtual:
        virtual = fields.get("emulator") or fields.get("hypervisor") or UNKNOWN
    return Machine(
        product=f"{fields.get('maker', '')} {fields.get('product', '')}".strip(),
        model=(fields.get("model") or fields.get("vendor") or "").strip(),
        signature=fields.get("signature", ""),
        platform=fields.get("platform", ""),
        packages=fields.get("packages", ""),
        cores=fields.get("cores", ""),
        threads=fields.get("threads", ""),
        virtual=virtual,
        unit="us" if boot.first("clock").get("hz", "").strip("0") else "ticks",
    )


def _by_run(records: Iterable[Fields]) -> dict[str | None, list[Fields]]:
    runs: dict[str | None, list[Fields]] = {}
    for fields in records:
        runs.setdefault(fields.get("run"), []).append(fields)
    return runs


def _distinct(records: Iterable[Fields], name: str) -> str:
    values = {fields[name] for fields in records if name in fields}
    return ",".join(sorted(values, key=lambda text: (len(text), text))) or UNKNOWN


def _key(machine: Machine, result: Fields, cpus: list[Fields], updates: list[Fields]) -> Key:
    mode, width = result.get("mode", UNKNOWN), result.get("width", "")
    changed = [name for name, usual in _SETTINGS.items() if result.get(name, usual) != usual]
    # These show the target even if its `update` record was lost.
    reached = [
        {"revision": cpu["after"]} for cpu in cpus
        if cpu.get("outcome") in ("updated", "reloaded") and "after" in cpu
    ]
    return Key(
        machine,
        before=_distinct(cpus, "before"),
        # The target, not what was read back, so that a failed load counts against its group.
        target=_distinct(updates + reached, "revision"),
        kind=result.get("kind", UNKNOWN),
        settings=" ".join(f"{name}={result[name]}" for name in changed),
        mode=mode,
        width="" if width == _USUAL_WIDTH.get(mode, "0") else width,
    )


def _pack(cpus: list[Fields]) -> "array[int]":
    return array("Q", [_number(cpu, "cpu", name) for cpu in cpus for name in _CPU_COLUMNS])


def _staged(
    boot: Boot, machine: Machine, cpus: dict[str | None, list[Fields]]
) -> Iterator[tuple[Stage, str, Fields]]:
    """The records of the other steps, each with the revision at that point of the boot."""
    revision = _distinct(cpus.get("0", []), "before")
    if boot.first("baseline"):
        revision = UNKNOWN  # The first run's `before` is the baseline, which came later.
    stated = {fields.get("step"): fields.get("revision") for fields in boot.all("running")}
    for record in boot.records:
        if record.type == "result":
            revision = _distinct(cpus.get(record.fields.get("run", UNKNOWN), []), "after")
        elif record.type in ("cost", "l1tf"):
            fields = record.fields
            step, inferred = fields.get("step", UNKNOWN), UNKNOWN if boot.damage else revision
            yield Stage(machine, stated.get(step) or inferred, step), record.type, fields


def _measure_steps(
    found: Measurements, records: list[tuple[Stage, str, Fields]], tick: float
) -> None:
    points = {}
    for stage, record_type, fields in records:
        if record_type == "cost":
            found.costs[stage, fields.get("name", UNKNOWN)] = tuple(
                _number(fields, "cost", name) * tick for name in ("min", "median", "p99")
            )
        else:
            workload = fields.get("workload", UNKNOWN)
            rate = _number(fields, "l1tf", "rate") if workload == "sweep" else None
            points[stage, workload, rate, fields.get("policy", UNKNOWN)] = [
                _number(fields, "l1tf", name) for name in ("ticks", "exits")
            ]
    for (stage, workload, rate, policy), (ticks, exits) in points.items():
        if reference := points.get((stage, workload, rate, "none"), [0])[0]:
            found.slowdowns[stage, workload, rate, policy] = ticks / reference, exits
