"""The `freeze` check: against a budget, or in `compare` against the old release."""

from collections.abc import Iterator

from ucbench.decide.limits import Limits
from ucbench.decide.reasons import Reason, go, no_go, unchecked, unknown
from ucbench.results.comparison import Comparison
from ucbench.results.runs import Group
from ucbench.results.subjects import Subject

OK, REGRESSED, TOO_FEW = "ok", "regressed", "too few boots to tell"
MISSING, NEW = "missing from NEW", "not in OLD"


def _is_budgeted(group: Group, limits: Limits) -> bool:
    return not group.key.is_ramp and (not limits.modes or group.key.mode in limits.modes)


def budgeted(subject: Subject, limits: Limits) -> list[Group]:
    return [group for group in subject.groups if _is_budgeted(group, limits)]


def is_within(group: Group, subject: Subject, limits: Limits) -> bool | None:
    """None if the budget cannot be checked, or does not apply."""
    if (limits.budget is None or not group.timed or subject.machine.unit != "us"
            or not _is_budgeted(group, limits)):
        return None
    if round(max(group.times), 6) > round(limits.budget, 6):
        return False
    # The boot that gave no time may have been the slow one.
    untrusted = any(one.outcome == "unknown" for one in subject.attempts)
    return None if untrusted or group.failures or group.damaged else True


def _against_budget(subject: Subject, limits: Limits) -> Iterator[Reason]:
    groups = budgeted(subject, limits)
    if not any(group.timed for group in groups):
        if subject.outcome == "current":
            yield unchecked("There is no update to load.")
        elif any(group.key.is_ramp and group.timed for group in subject.groups):
            modes = [mode for mode in limits.modes if mode != "ramp"]
            yield unknown("A ramp gives only estimates, which meet no budget: boot with "
                          "mode={modes:list}.", modes=modes or ["parallel"])
        elif limits.modes:
            yield unknown("This jump was not timed with {modes:list}.", modes=limits.modes)
        else:
            yield unknown("No upgrade or reload was timed.")
    elif subject.machine.unit != "us":
        yield unknown("The TSC rate is unknown, so the budget cannot be checked.")
    else:
        for group in groups:
            within = is_within(group, subject, limits)
            values = dict(key=group.key, worst=max(group.times, default=None), budget=limits.budget)
            if within is None:
                yield unknown("A boot with {key:strategy} failed or is damaged.", **values)
            else:
                say, side = (go, "within") if within else (no_go, "over")
                yield say("{key:strategy} freezes it for up to {worst:time}, {side} the budget of "
                          "{budget:time}.", side=side, **values)


def median_verdict(comparison: Comparison, limit: float) -> str:
    bounds = comparison.bounds
    if not comparison.old or not comparison.new:
        return NEW if comparison.new else MISSING
    if bounds and round(bounds[0], 9) > limit:
        return REGRESSED
    return OK if bounds and round(bounds[1], 9) <= limit else TOO_FEW


def worst_verdict(comparison: Comparison, limit: float) -> str:
    """A median hides the boot in ten that freezes far longer."""
    old, new = comparison.old, comparison.new
    if not old or not new or not comparison.bounds:
        return median_verdict(comparison, limit)
    return REGRESSED if round(new.worst / old.worst - 1, 9) > limit else OK


def _against_old(comparison: Comparison, limit: float) -> Reason:
    old, new, key = comparison.old, comparison.new, comparison.key
    if not old or not new:
        side = "OLD" if new else "NEW"
        return unknown("{side} has no timed {key.kind} with {key:strategy} on this machine type.",
                       side=side, key=key)
    median, worst = median_verdict(comparison, limit), worst_verdict(comparison, limit)
    values = dict(key=key, limit=limit, median=new.median / old.median - 1,
                  worst=new.worst / old.worst - 1)
    change = "With {key:strategy} the median freeze changes by {median:+.1%} and the worst by " \
             "{worst:+.1%}"
    if REGRESSED in (median, worst):
        return no_go(change + ", past the limit of {limit:percent}.", **values)
    if median == OK:
        return go(change + ".", **values)
    hint = "" if comparison.bounds else " It takes three on each side, or two and five."
    return unknown(f"{change}: too few boots to tell.{hint}", **values)


def judge(subject: Subject, limits: Limits) -> Iterator[Reason]:
    if limits.max_regress is not None:
        yield from (_against_old(one, limits.max_regress) for one in subject.comparisons)
        if not subject.comparisons:
            say = unknown if subject.has_update and "freeze" in subject.in_old else unchecked
            yield say("No upgrade or reload was timed.")
    elif limits.budget is not None:
        yield from _against_budget(subject, limits)
    else:
        yield unchecked("No --budget was given.")
    if keys := [group.key for group in budgeted(subject, limits) if group.timed]:
        by_nmi = {("nmi", "on") in key.settings for key in keys}
        nmi = "with and without" if len(by_nmi) > 1 else "with" if any(by_nmi) else "without"
        yield unchecked(
            "An OS adds its own time. This is the hardware's share, with state={states:list}, "
            "{nmi} an NMI.", states=sorted({key.state for key in keys}), nmi=nmi)
