"""Runs every step's parser on one boot. The results are small enough to keep by the thousand."""

from dataclasses import dataclass, field
from typing import Any

from ucbench import kernel_options
from ucbench.logs import Boot
from ucbench.steps import STEPS, attempts, load
from ucbench.steps.l1tf import Point
from ucbench.steps.runs import FREEZES, GOOD_OUTCOMES, PHASES, Cpu, Key, Run
from ucbench.steps.step import UNKNOWN, Fields, Machine, Malformed, Source, Stage

__all__ = [
    "FREEZES", "GOOD_OUTCOMES", "PHASES", "UNKNOWN", "Cpu", "Fields", "Key", "Machine", "Malformed",
    "Measurements", "Run", "Stage", "measure", "options", "unmeasured",
]


@dataclass
class Measurements:
    """`steps` has each step's results by name. The other fields are short cuts into it."""

    machine: Machine
    runs: list[Run]
    startup: dict[str, float] = field(default_factory=dict)
    costs: dict[tuple[Stage, str], tuple[float, ...]] = field(default_factory=dict)
    slowdowns: dict[Point, tuple[float, ...]] = field(default_factory=dict)
    steps: dict[str, Any] = field(default_factory=dict)


def options(boot: Boot) -> Fields:
    """The kernel's options, after any answer to `ask`."""
    text = " ".join(boot.first(source).get("options", "") for source in ("begin", "answer"))
    return kernel_options.split(text)


def unmeasured(boot: Boot) -> Measurements:
    """For a boot that gave no result: one run with no time, labelled with what was asked."""
    machine = Machine.of(boot)
    runs = [Run(load.key_of(machine, options(boot)), UNKNOWN)]
    return Measurements(machine, runs, steps={"load": runs, "attempts": attempts.of_boot(boot, [])})


def measure(boot: Boot, keep_cpus: bool) -> Measurements:
    """Raises Malformed rather than guess at a number."""
    source = Source(boot, keep_cpus)
    steps = source.results
    for step in STEPS:
        steps[step.name] = step.parse(source)
    startup = {phase: time for (_, phase), time in steps["startup"].items()}
    runs, costs, slowdowns = steps["load"], steps["costs"], steps["l1tf"]
    return Measurements(source.machine, runs, startup, costs, slowdowns, steps)
