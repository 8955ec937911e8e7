"""Why a freeze is as long as it is, and how a load grows with the cores that load at once."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ucbench.results.cores import Cores, Estimate, Wave
from ucbench.results.runs import Group, Key
from ucbench.results.source import middle


@dataclass(frozen=True, slots=True)
class Excess:
    """The parts from `stop` to `release` add up to the freeze."""

    freeze: float
    stop: float
    flush: float
    load: float
    overlap: float | None  # None if no core loaded alone.
    straggler: float
    siblings: float
    release: float
    turns: float  # The part of `release` in which other cores took their turns.


def waves(key: Key, cores: Cores) -> Sequence[Wave]:
    """In the other modes, the number that load at once changes as the run goes on."""
    if key.mode == "ramp":
        return cores.waves
    wave = cores.waves[0]
    if key.is_plain_serial:
        return [replace(wave, at_once=1, packages=1)]
    if key.mode != "parallel":
        return []
    width = int(key.width) if key.width.isdecimal() and len(key.width) < 9 else wave.at_once
    return [replace(wave, at_once=min(width, wave.at_once))]


def loads_alone(groups: Sequence[Group]) -> dict[Key, float]:
    """For each of one subject's groups: from those with its settings, or else from any."""
    times: dict[object, list[float]] = defaultdict(list)
    for group in groups:
        key = group.key
        lone = [wave.median for run in group.runs if run.cores
                for wave in waves(key, run.cores) if wave.at_once == 1]
        times[key.kind] += lone
        times[key.kind, key.settings, key.state] += lone
    medians = {name: statistics.median(found) for name, found in times.items() if found}
    return {key: medians.get((key.kind, key.settings, key.state), medians[key.kind])
            for key in (group.key for group in groups) if key.kind in medians}


def of_group(group: Group, alone: float | None) -> Iterator[tuple[Excess, Cores]]:
    """For each timed run whose `cpu` records are all there. `alone` is from `loads_alone`."""
    for run in group.runs:
        if run.time and (cores := run.cores):
            flush, load, siblings = cores.longest
            straggler = max(0, load - cores.median)
            flush = max(0, flush + load - cores.median - straggler)
            release = run.time - (cores.stop + flush + cores.median + straggler + siblings)
            yield Excess(run.time, cores.stop, flush, alone or cores.median,
                         cores.median - alone if alone else None, straggler, siblings, release,
                         turns=max(0, release - (run.time - cores.done))), cores


def estimate(groups: Iterable[Group]) -> Estimate | None:
    """That of the median ramp, in the first group that has any."""
    for group in groups:
        if found := [run.cores.estimate for run in group.runs if run.cores and run.cores.estimate]:
            return middle(found, lambda one: one.parallel or one.serial)
    return None
