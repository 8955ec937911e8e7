"""Sums up how each core spent one run, and estimates other modes' freezes from a ramp."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ucbench.results.source import grouped

COLUMNS = ("package", "core", "gather", "wait", "flush", "load", "siblings")

_STRAGGLES_FROM = 0.05  # Of a load.


@dataclass(slots=True)
class _Core:
    place: tuple[int, int]  # Package and core.
    wave: int
    flush: float = 0
    load: float = 0
    siblings: float = 0

    @property
    def turn(self) -> float:
        return self.flush + self.load + self.siblings


@dataclass(frozen=True, slots=True)
class Wave:
    """Cores that loaded together."""

    at_once: int
    packages: int
    median: float
    slowest: float


@dataclass(frozen=True, slots=True)
class Estimate:
    serial: float
    parallel: float | None  # None if no two cores loaded together.
    together: float  # What loading together adds to that,
    straggler: float  # and what one slow core does.


@dataclass(frozen=True, slots=True)
class Cores:
    stop: float  # Until all had gathered.
    done: float  # Until the last had finished.
    median: float  # Of the loads.
    longest: tuple[float, float, float]  # Flush, load and siblings, of the longest turn.
    straggler: tuple[int, int] | None
    waves: tuple[Wave, ...]  # One, unless this is a ramp.
    estimate: Estimate | None


def _stands_out(cores: Sequence[_Core]) -> tuple[float, _Core]:
    """The slowest, and by how much. The last in a queue is as late as the first is early."""
    slowest, loads = max(cores, key=lambda core: core.load), [core.load for core in cores]
    median = statistics.median_low(loads)
    beyond, spread = slowest.load - median, median - min(loads)
    return (beyond - spread if beyond > 2 * spread + _STRAGGLES_FROM * median else 0), slowest


def _slope(points: Iterable[tuple[float, float]]) -> float:
    """Least squares, through the origin."""
    sums = [(x * y, x * x) for x, y in points]
    return max(0.0, sum(xy for xy, _ in sums) / (sum(xx for _, xx in sums) or 1))


def _estimate(waves: dict[int, list[_Core]], peers: list[list[_Core]], floor: float) -> Estimate:
    """A turn grows by a share for each other core that loads in its package, and in others."""
    cores = [core for wave in waves.values() for core in wave]
    alone = min(core.turn for core in peers[0])
    points = []
    for group in peers[1:]:
        last = max(core.turn for core in group) - _stands_out(group)[0]
        points.append((len(group) - 1, len(waves[group[0].wave]) - len(group), last - alone))
    within = _slope((near, extra) for near, far, extra in points if not far)
    between = _slope((far, extra - within * near) for near, far, extra in points)
    widest = max(map(len, grouped(cores, lambda core: core.place[0]).values()))
    together = within * (widest - 1) + between * (len(cores) - widest)
    own = [_stands_out(group)[0] for group in peers]
    return Estimate(floor + len(cores) * alone + sum(own),
                    floor + alone + together + max(own) if points else None, together, max(own))


def summarise(cpus: Iterable[Sequence[int]], tick: float, floor: float) -> Cores | None:
    """A CPU is its COLUMNS, `wake` and `wave`, in ticks. None if no core wrote."""
    found: dict[tuple[int, int], _Core] = {}
    stops, ends = [], []
    for package, number, gather, wait, flush, load, siblings, wake, wave in cpus:
        stops.append(wake + gather)
        ends.append(wake + gather + wait + flush + load + siblings)
        if not (core := found.get((package, number))):
            core = found[package, number] = _Core((package, number), wave)
        core.flush += flush * tick
        core.load += load * tick
        core.siblings += siblings * tick
    if not (cores := [core for core in found.values() if core.load]):
        return None
    waves, peers, estimate = grouped(cores, lambda core: core.wave), [cores], None
    if len(waves) > 1 and (lone := [wave[0] for wave in waves.values() if len(wave) == 1]):
        together = (core for core in cores if len(waves[core.wave]) > 1)
        peers = [lone, *grouped(together, lambda core: (core.wave, core.place[0])).values()]
        if len(cores) == len(found):  # Or one write reached cores that another mode would load.
            estimate = _estimate(waves, peers, floor)
    excess, slowest = max(map(_stands_out, peers), key=lambda found: found[0])
    longest = max(cores, key=lambda core: core.turn)
    return Cores(
        max(stops) * tick, max(ends) * tick, statistics.median(core.load for core in cores),
        (longest.flush, longest.load, longest.siblings), slowest.place if excess else None,
        tuple(Wave(len(wave), len({core.place[0] for core in wave}),
                   statistics.median(core.load for core in wave), max(core.load for core in wave))
              for _, wave in sorted(waves.items())),
        estimate,
    )
