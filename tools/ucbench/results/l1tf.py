"""The `l1tf` step: how much each L1TF mitigation slows a guest, against `none` in the same boot."""

import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ucbench.results.source import UNKNOWN, Source, Stage, grouped, number


@dataclass(frozen=True, slots=True)
class Point:
    stage: Stage
    workload: str
    rate: int | None  # Of exits, in the sweep.
    policy: str
    exits: int
    slowdown: float


@dataclass(frozen=True, slots=True)
class Crossover:
    stage: Stage
    affected: str  # By L1TF: yes, no or unknown.
    rate: float | None  # The exit rate from which `smt-off` beats `gang`. None without SMT.
    boots: int = 1


def parse_points(source: Source) -> Iterator[Point]:
    found = {}
    for stage, fields in source.staged("l1tf"):
        if fields.get("verified") != "no":  # Otherwise its `error` record is what gets reported.
            workload = fields.get("workload", UNKNOWN)
            rate = number(fields, "l1tf", "rate") if workload == "sweep" else None
            found[stage, workload, rate, fields.get("policy", UNKNOWN)] = [
                number(fields, "l1tf", name) for name in ("ticks", "exits")]
    for place, (ticks, exits) in found.items():
        if reference := found.get((*place[:3], "none"), [0])[0]:
            yield Point(*place, exits, ticks / reference)


def parse_crossovers(source: Source, points: Iterable[Point]) -> Iterator[Crossover]:
    affected = {stage: fields.get("affected") for stage, fields in source.staged("core")}
    rates: dict[Stage, float | None] = {point.stage: None for point in points}
    for stage, fields in source.staged("crossover"):
        never = fields.get("rate") == "never"
        rates[stage] = math.inf if never else number(fields, "crossover", "rate")
    for stage, rate in rates.items():
        yield Crossover(stage, affected.get(stage) or "unknown", rate)


def pool_crossovers(crossovers: Iterable[Crossover]) -> Iterator[Crossover]:
    for stage, boots in grouped(crossovers, lambda one: one.stage).items():
        answers = {one.affected for one in boots} - {"unknown"}
        rates = [one.rate for one in boots if one.rate is not None]
        yield Crossover(stage, answers.pop() if len(answers) == 1 else "unknown",
                        statistics.median_low(rates) if rates else None, len(boots))
