"""A study's figures as flat rows, for JSON and CSV. Tables and plots are made of them."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from ucbench.render import words
from ucbench.results import excess, l1tf, probes, runs
from ucbench.results.runs import Key
from ucbench.results.source import Machine, Stage, grouped, median_of_known, revision_order
from ucbench.results.study import Study

Row = dict[str, Any]


def rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return round(value, 6) if isinstance(value, float) else value


def partition(rows: Iterable[Row], *names: str) -> list[list[Row]]:
    """Groups the rows that are equal in these columns."""
    return list(grouped(rows, lambda row: tuple(row[name] for name in names)).values())


def of_machine(machine: Machine) -> Row:
    """The first columns of every row."""
    return {"machine": words.machine(machine), "signature": machine.signature,
            "virtual": bool(machine.virtual), "unit": machine.unit}


def of_mode(key: Key) -> Row:
    return {"kind": key.kind, "mode": key.mode,
            "settings": words.strategy(key).removeprefix(key.mode).strip()}


def of_key(key: Key) -> Row:
    return {**of_machine(key.machine), "before": key.before, "target": key.target, **of_mode(key)}


def _of_stage(stage: Stage) -> Row:
    return {**of_machine(stage.machine), "revision": stage.revision, "step": stage.step}


def _summary(values: Sequence[float]) -> Row:
    """`spread` is the interquartile range."""
    quartiles = statistics.quantiles(values, method="inclusive") if values[1:] else None
    return {"best": min(values, default=None), "median": median_of_known(values),
            "spread": quartiles and quartiles[2] - quartiles[0], "worst": max(values, default=None)}


def groups(study: Study) -> Iterator[Row]:
    for group in study.groups:
        yield {**of_key(group.key), "boots": group.boots, "failures": group.failures,
               "damaged": group.damaged, "runs": len(group.runs), **_summary(group.times),
               "state": group.key.state}


def states(study: Study) -> Iterator[Row]:
    for group in study.groups:
        medians = {name: group.median_of(name) for name in ("floor", "wake", "stolen", "mhz")}
        if group.key.state != "spin" or any(medians.values()):
            sleep = ",".join(sorted({run.sleep for run in group.runs if run.sleep}))
            yield {**of_key(group.key), "state": group.key.state, "sleep": sleep or None,
                   "median": group.median_of("time"), **medians, "verified": group.verified,
                   "mhz_min": group.median_of("mhz_min")}


def speedups(study: Study) -> Iterator[Row]:
    for key, median, other, serial in runs.against_serial(study.groups):
        yield {**of_key(key), "median": median, "serial": serial,
               "serial_revisions": words.revisions(other.before, other.target),
               "speedup": serial / median, "state": key.state}


def phases(study: Study) -> Iterator[Row]:
    for group in study.groups:
        for phase in runs.PHASES:
            if times := [run.phases[phase] for run in group.runs if phase in run.phases]:
                longest, spans = zip(*times)
                yield {**of_key(group.key), "phase": phase, **_summary(longest),
                       "span": statistics.median(spans), "state": group.key.state}


def jumps(study: Study) -> Iterator[Row]:
    for subject in study.subjects:
        boots, failures, bound = subject.failure_rate
        if boots:
            yield {**of_machine(subject.machine), "before": subject.before,
                   "target": subject.target, "boots": boots, "failures": failures,
                   "failure_bound": bound}


def excesses(study: Study) -> Iterator[Row]:
    for subject in study.subjects:
        alone = excess.loads_alone(subject.groups)
        for group in subject.groups:
            for parts, cores in excess.of_group(group, alone.get(group.key)):
                package, core = cores.straggler or (None, None)
                yield {**of_key(group.key), "state": group.key.state, **asdict(parts),
                       "in_loads": parts.freeze / parts.load, "straggler_package": package,
                       "straggler_core": core}


def scaling(study: Study) -> Iterator[Row]:
    for group in (group for group in study.groups if group.is_freeze):
        waves = (wave for run in group.runs if run.cores
                 for wave in excess.waves(group.key, run.cores))
        for (at_once, packages), alike in grouped(waves, lambda w: (w.at_once, w.packages)).items():
            yield {**of_key(group.key), "state": group.key.state, "at_once": at_once,
                   "packages": packages, "load": statistics.median(one.median for one in alike),
                   "slowest": statistics.median_high(one.slowest for one in alike)}


def history(study: Study) -> Iterator[Row]:
    rungs = (one for one in study.subjects if any(attempt.is_rung for attempt in one.attempts))
    for subject in sorted(rungs, key=lambda one: (one.machine, revision_order(one.target))):
        mode = next(attempt.key for attempt in subject.attempts if attempt.is_rung)
        group = next((one for one in subject.groups if one.key == mode and one.timed), None)
        by_verdict = grouped((change for one in subject.attempts for change in one.probes),
                             lambda change: change.verdict)
        slower = grouped(by_verdict.get("slower", []), lambda change: change.name)
        yield {**of_machine(subject.machine), "before": subject.before, "revision": subject.target,
               "outcome": subject.outcome, "boots": len(subject.attempts),
               "strategy": group and words.strategy(group.key),
               "freeze": group and group.median_of("time"),
               "gained": subject.features("gained"), "lost": subject.features("lost"),
               "slower": list(slower),
               "gone": list(dict.fromkeys(change.name for change in by_verdict.get("gone", []))),
               "ratios": {name: probes.over_boots(boots).ratio for name, boots in slower.items()},
               "probes": len(subject.probes),
               "families": {name: boots[0].family for name, boots in slower.items()
                            if boots[0].family}}


def startup(study: Study) -> Iterator[Row]:
    for (machine, phase), boots in grouped(study.figures.startup, lambda one: one[:2]).items():
        yield {**of_machine(machine), "phase": phase, "boots": len(boots),
               **_summary([time for _, _, time in boots])}


def changes(record_type: str, study: Study) -> Iterator[Row]:
    """What moved comes first."""
    wanted = (one for one in study.figures.changes if one.record_type == record_type)
    for (first, last), span in grouped(wanted, lambda one: (one.first, one.last)).items():
        pooled = [(probes.over_boots(boots), [one.verdict for one in boots])
                  for boots in grouped(span, lambda one: one.name).values()]
        pooled.sort(key=lambda one: probes.VERDICTS.index(one[0].verdict))
        for change, verdicts in pooled:
            yield {**of_machine(last.machine), "from": first.step, "step": last.step,
                   "from_revision": first.revision, "revision": last.revision, "name": change.name,
                   "boots": len(verdicts), "before": change.before, "after": change.after,
                   "ratio": change.ratio, "noise": change.noise, "verdict": change.verdict,
                   "slower": verdicts.count("slower"), "gone": verdicts.count("gone")}


def costs(study: Study) -> Iterator[Row]:
    for (stage, name), boots in grouped(study.figures.costs, lambda c: (c.stage, c.name)).items():
        yield {**_of_stage(stage), "name": name, "boots": len(boots),
               "min": min(cost.least for cost in boots),
               **{column: median_of_known(getattr(cost, column) for cost in boots)
                  for column in ("median", "p99", "cycles")}}


def forms(study: Study) -> Iterator[Row]:
    for (stage, name), boots in grouped(study.figures.forms, lambda f: (f.stage, f.name)).items():
        yield {**_of_stage(stage), "name": name, "kind": boots[0].kind, "boots": len(boots),
               "cycles": statistics.median(one.cycles for one in boots),
               "noise": statistics.median(one.noise for one in boots)}


def slowdowns(study: Study) -> Iterator[Row]:
    pooled = grouped(study.figures.points, lambda at: (at.stage, at.workload, at.rate, at.policy))
    for (stage, workload, rate, policy), boots in pooled.items():
        yield {**_of_stage(stage), "workload": workload, "rate": rate, "policy": policy,
               "boots": len(boots), "exits": statistics.median_low(one.exits for one in boots),
               "slowdown": statistics.median(one.slowdown for one in boots)}


def crossovers(study: Study) -> Iterator[Row]:
    for one in l1tf.pool_crossovers(study.figures.crossovers):
        yield {**_of_stage(one.stage), "boots": one.boots, "affected": one.affected,
               "crossover": "never" if one.rate == math.inf else one.rate}


def crossover_finding(row: Row) -> str:
    text = {
        None: "No crossover of smt-off and gang was measured.",
        "never": "smt-off did not overtake gang at any rate that was tried.",
        0: "smt-off beats gang from the lowest rate that was tried.",
    }.get(row["crossover"]) or f"smt-off beats gang above {row['crossover']:,} exits a second."
    if row["affected"] == "no":
        return f"This CPU is not affected by L1TF, and needs no remedy. {text}"
    return text


def skips(study: Study) -> Iterator[Row]:
    for (stage, name, reason), boots in study.skips.items():
        yield {**_of_stage(stage), "name": name, "reason": reason, "boots": boots}
