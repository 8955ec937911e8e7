"""Decides whether a set of boots is slower than another, or that there are too few to tell."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ucbench.report.cells import Row
from ucbench.steps.load import identify
from ucbench.steps.runs import Key
from ucbench.study import Study

OK, REGRESSED, TOO_FEW = "ok", "regressed", "too few boots to tell"
MISSING, NEW = "missing from NEW", "not in OLD"

_ONE_SIDED_95 = statistics.NormalDist().inv_cdf(0.95)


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


def _setup(key: Key) -> Key:
    """A release changes the revisions; everything else must be equal."""
    return key._replace(before="", target="")


def _row(key: Key, old_key: Key | None, old: list[float], new: list[float], limit: float) -> Row:
    before, after = (statistics.median(times) if times else None for times in (old, new))
    bounds = change_bounds(old, new)
    if not old or not new:
        verdict = NEW if new else MISSING
    elif bounds and round(bounds[0], 9) > limit:
        verdict = REGRESSED
    else:
        verdict = OK if bounds and round(bounds[1], 9) <= limit else TOO_FEW
    return {
        **identify(key),
        "old_revisions": old_key and old_key.revisions,
        "old_boots": len(old),
        "new_boots": len(new),
        "old": before,
        "new": after,
        "change": after / before - 1 if before and after else None,
        "change_low": bounds and bounds[0],
        "change_high": bounds and bounds[1],
        "verdict": verdict,
        "state": key.state,
    }


def compare(old: Study, new: Study, limit: float) -> Iterator[Row]:
    """Runs of one boot are not independent, so each boot gives one sample: its median."""
    before = {key: group.boot_medians for key, group in old.freezes()}
    after = {key: group.boot_medians for key, group in new.freezes()}
    matched = set()
    by_setup = defaultdict(list)
    for key in before:
        by_setup[_setup(key)].append(key)
    for key, times in after.items():
        alike = by_setup[_setup(key)]
        same_start = [other for other in alike if other.before == key.before]
        partners = [key] if key in before else same_start or alike
        matched.update(partners)
        for partner in partners:
            yield _row(key, partner, before[partner], times, limit)
        if not partners:
            yield _row(key, None, [], times, limit)
    for key, times in before.items():
        if key not in matched:
            yield _row(key, key, times, [], limit)
