"""Sets a new release's freezes against an old one's, with bounds on the change."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ucbench.results.runs import Group, Key
from ucbench.results.source import grouped

_ONE_SIDED_95 = statistics.NormalDist().inv_cdf(0.95)


@dataclass(frozen=True, slots=True)
class Side:
    """Runs of one boot are not independent, so each boot gives one sample: its median."""

    key: Key
    samples: list[float]
    worst: float

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


@dataclass(frozen=True, slots=True)
class Comparison:
    key: Key  # NEW's, if it has the row.
    old: Side | None
    new: Side | None
    bounds: tuple[float, float] | None = None


def change_bounds(old: Sequence[float], new: Sequence[float]) -> tuple[float, float] | None:
    """Bounds on new / old - 1, each with about 95% confidence; None if the samples allow none.

    These are the Hodges-Lehmann bounds that go with the Mann-Whitney test. Freezes have long
    tails, so no distribution is assumed.
    """
    pairs = len(old) * len(new)
    deviation = math.sqrt(pairs * (len(old) + len(new) + 1) / 12)
    rank = math.floor(pairs / 2 - _ONE_SIDED_95 * deviation + 0.5)
    if rank < 1 or min(len(old), len(new)) < 2:
        return None
    old, new = sorted(old), sorted(new)
    return _nth_ratio(old, new, rank) - 1, _nth_ratio(old, new, pairs + 1 - rank) - 1


def _nth_ratio(old: list[float], new: list[float], rank: int) -> float:
    """The `rank`th smallest of all ratios new / old, found by bisection so as not to list them."""
    def count_up_to(limit: float) -> int:
        total = below = 0
        for before in old:
            while below < len(new) and new[below] / before <= limit:
                below += 1
            total += below
        return total

    low, high = 0.0, new[-1] / old[0]
    while low < (middle := (low + high) / 2) < high:
        low, high = (low, middle) if count_up_to(middle) >= rank else (middle, high)
    return high


def _sides(groups: Iterable[Group]) -> dict[Key, Side]:
    return {
        group.key: Side(group.key, [statistics.median(run.time or 0 for run in runs)
                                    for runs in group.timed], max(group.times))
        for group in groups if group.is_freeze
    }


def compare(old: Iterable[Group], new: Iterable[Group]) -> Iterator[Comparison]:
    """A release changes the revisions; everything else must be equal."""
    def setup(key: Key) -> Key:
        return replace(key, before="", target="")

    before, matched = _sides(old), set()
    by_setup = grouped(before, setup)
    for key, side in _sides(new).items():
        alike = by_setup.get(setup(key), [])
        same_start = [other for other in alike if other.before == key.before]
        partners = [key] if key in before else same_start or alike
        matched.update(partners)
        for partner in (before[other] for other in partners):
            yield Comparison(key, partner, side, change_bounds(partner.samples, side.samples))
        if not partners:
            yield Comparison(key, None, side)
    yield from (Comparison(key, side, None) for key, side in before.items() if key not in matched)
