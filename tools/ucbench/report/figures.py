"""A study's statistics as flat rows. JSON and CSV hold these; the other formats lay them out."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ucbench.measurements import PHASES, Key, Machine, Stage
from ucbench.study import Study

Row = dict[str, Any]


def summarise(values: Sequence[float]) -> Row:
    """`spread` is the interquartile range."""
    spread = None
    if len(values) > 1:
        lower, _, upper = statistics.quantiles(values, method="inclusive")
        spread = upper - lower
    return {
        "best": min(values, default=None),
        "median": statistics.median(values) if values else None,
        "spread": spread,
        "worst": max(values, default=None),
    }


def _machine(machine: Machine) -> Row:
    return {
        "machine": str(machine),
        "signature": machine.signature,
        "virtual": bool(machine.virtual),
        "unit": machine.unit,
    }


def identify(key: Key) -> Row:
    return {
        **_machine(key.machine),
        "before": key.before,
        "target": key.target,
        "kind": key.kind,
        "mode": key.mode,
        "settings": key.strategy.removeprefix(key.mode).strip(),
    }


def _stage(stage: Stage) -> Row:
    return {**_machine(stage.machine), "revision": stage.revision, "step": stage.step}


def _groups(study: Study) -> Iterator[Row]:
    for key, group in study.ordered_groups():
        yield {
            **identify(key),
            "boots": group.boots,
            "failures": group.failures,
            "damaged": group.damaged,
            "runs": len(group.runs),
            **summarise(group.times),
        }


def _speedups(study: Study) -> Iterator[Row]:
    medians = {key: statistics.median(group.times) for key, group in study.freezes()}
    serial = [key for key in medians if key.mode == "serial" and not key.width]
    for key, median in medians.items():
        alike = [other for other in serial if other.settings == key.settings and key not in serial]
        same = [other for other in alike if other.load == key.load]
        for other in same or [o for o in alike if o.follows(key) or key.follows(o)]:
            yield {
                **identify(key),
                "median": median,
                "serial": medians[other],
                "serial_revisions": other.revisions,
                "speedup": medians[other] / median,
            }


def _phases(study: Study) -> Iterator[Row]:
    for key, group in study.ordered_groups():
        for phase in PHASES:
            if runs := [run for run in group.runs if phase in run.longest]:
                yield {
                    **identify(key),
                    "phase": phase,
                    **summarise([run.longest[phase] for run in runs]),
                    "span": statistics.median(run.spans[phase] for run in runs),
                }


def _startup(study: Study) -> Iterator[Row]:
    for (machine, phase), times in study.startup.items():
        yield {**_machine(machine), "phase": phase, "boots": len(times), **summarise(times)}


def _costs(study: Study) -> Iterator[Row]:
    for (stage, name), boots in study.costs.items():
        least, median, p99 = zip(*boots)
        yield {
            **_stage(stage),
            "name": name,
            "boots": len(boots),
            "min": min(least),
            "median": statistics.median(median),
            "p99": statistics.median(p99),
        }


def _l1tf(study: Study) -> Iterator[Row]:
    for (stage, workload, rate, policy), boots in study.slowdowns.items():
        slowdowns, exits = zip(*boots)
        yield {
            **_stage(stage),
            "workload": workload,
            "rate": rate,
            "policy": policy,
            "boots": len(boots),
            "exits": statistics.median_low(exits),
            "slowdown": statistics.median(slowdowns),
        }


def _problems(study: Study) -> Iterator[Row]:
    return (problem._asdict() for problem in study.problems)


def _warnings(study: Study) -> Iterator[Row]:
    return ({"message": message, "boots": boots} for message, boots in study.notices.items())


SECTIONS: dict[str, Callable[[Study], Iterator[Row]]] = {
    "groups": _groups,
    "speedups": _speedups,
    "phases": _phases,
    "startup": _startup,
    "costs": _costs,
    "l1tf": _l1tf,
    "warnings": _warnings,
    "problems": _problems,
}


def compute(study: Study) -> dict[str, list[Row]]:
    return {name: list(rows(study)) for name, rows in SECTIONS.items()}
