"""Decides whether a set of boots is slower than another, or that there are too few to tell."""

import math
import statistics
from collections.abc import Iterator, Sequence

from ucbench.measurements import Key
from ucbench.report import figures
from ucbench.report.figures import Row
from ucbench.study import Study

OK, REGRESSED, TOO_FEW = "ok", "regressed", "too few boots to tell"
MISSING, NEW = "missing from NEW", "not in OLD"

_ONE_SIDED_95 = statistics.NormalDist().inv_cdf(0.95)


def change_bounds(old: Sequence[float], new: Sequence[float]) -> tuple[float, float] | None:
    """Bounds on new / old - 1, each with 95% confidence; None if the samples allow none.

    These are the Hodges-Lehmann bounds that go with the Mann-Whitney test. Freezes have long
    tails, so no distribution is assumed.
    """
    pairs = len(old) * len(new)
    deviation = math.sqrt(pairs * (len(old) + len(new) + 1) / 12)
    rank = math.floor(pairs / 2 - _ONE_SIDED_95 * deviation + 0.5)
    if rank < 1 or min(len(old), len(new)) < 2:
        return None
    ratios = sorted(after / before for before in old for after in new)
    return ratios[rank - 1] - 1, ratios[-rank] - 1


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
        **figures.identify(key),
        "old_revisions": old_key and old_key.revisions,
        "old_boots": len(old),
        "new_boots": len(new),
        "old": before,
        "new": after,
        "change": after / before - 1 if before and after else None,
        "change_low": bounds and bounds[0],
        "change_high": bounds and bounds[1],
        "verdict": verdict,
    }


def compare(old: Study, new: Study, limit: float) -> Iterator[Row]:
    """Runs of one boot are not independent, so each boot gives one sample: its median."""
    before = {key: group.boot_medians for key, group in old.freezes()}
    after = {key: group.boot_medians for key, group in new.freezes()}
    matched = set()
    for key, times in after.items():
        alike = [other for other in before if _setup(other) == _setup(key)]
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
