"""The `speed` check: each probe, each form and the core's clock, across this jump alone.

The true ratio is taken to lie within a factor of 1 + noise of the measured one.
"""

from collections.abc import Iterator, Sequence

from ucbench.decide.limits import Limits
from ucbench.decide.reasons import Reason, go, no_go, unchecked, unknown
from ucbench.results import probes
from ucbench.results.probes import Change
from ucbench.results.source import UNKNOWN
from ucbench.results.subjects import Subject


def _is_shown_past(change: Change, limit: float) -> bool:
    lowest = (change.ratio or 0) / (1 + (change.noise or 0))
    return change.verdict != "unsure" and round(lowest - 1, 6) > round(limit, 6)


def _is_ruled_out(boots: Sequence[Change], limit: float) -> bool:
    """One quiet boot is enough, unless the boots together point past the limit."""
    upper = min((one.ratio * (1 + (one.noise or 0)) for one in boots if one.ratio), default=0)
    return round(max(upper, probes.over_boots(boots).ratio or 0) - 1, 6) <= round(limit, 6)


def _worst(boots: Sequence[Change]) -> Change:
    return max(boots, key=lambda one: (one.verdict == "gone", one.ratio or 0))


def _unlisted(subject: Subject, listed: Sequence[Change]) -> Iterator[Change]:
    """The bound on a form, in each boot that had no cause to list it."""
    change = listed[0]
    if not change.family or len(listed) == len(subject.attempts):
        return
    rest = probes.OTHER_FORMS + change.suffix
    names = rest, change.name, change.family + change.suffix
    for boot in subject.attempts:
        own = [one for one in boot.probes if one.name in names]
        if all(one.name == rest for one in own) and boot.is_whole("impact"):
            yield from own


def _against(subject: Subject, limits: Limits, limit: float) -> Iterator[Reason]:
    past, allowed, noisy, count = [], [], [], 0
    for name, boots in subject.probes.items():
        shown = [one for one in boots if one.verdict == "gone" or _is_shown_past(one, limit)]
        if not shown and _is_ruled_out([*boots, *_unlisted(subject, boots)], limit):
            count += min(one.count for one in boots)
        elif limits.allows(f"slower={name}") or limits.allows(f"slower={boots[0].family}"):
            allowed.append(_worst(shown or boots))
        elif shown:
            past.append(_worst(shown))
        else:
            noisy.append(name)
    if past:
        yield no_go("{past:changes}, past the limit of {limit:percent}.", past=past, limit=limit)
    if subject.busy:
        yield unknown("The host was too busy to measure, in {sides:list}.", sides=subject.busy)
    elif noisy:
        yield unknown("Noise cannot rule out {limit:percent} for {names:list}.",
                      limit=limit, names=noisy)
    if any(not one.is_whole("impact") or "speed" in one.omitted
           for one in subject.attempts if one.probes or "impact" in one.omitted):
        yield unknown("A digest or a damaged log lacks some probes.")
    if allowed:
        yield go("{allowed:changes}, which is allowed.", allowed=allowed)
    if count:
        has_forms = any(one.family or one.count > 1 for one, *_ in subject.probes.values())
        what = "{count} probes and forms" if has_forms else "{count:probe}"
        yield go(f"Within {{limit:percent}}: {what}.", limit=limit, count=count)


def _not_probed(subject: Subject, is_required: bool) -> Reason:
    follows = all(one.follows_upgrade for one in subject.attempts) and bool(subject.attempts)
    if subject.outcome == "current" or subject.before == subject.target and follows:
        return unchecked("The revision does not change.")
    say = unknown if is_required else unchecked
    if subject.before == subject.target != UNKNOWN:
        return say("A reload changes nothing that a probe could see: boot from an older revision.")
    if any("impact" in one.omitted for one in subject.attempts):
        return say("A digest had no room for the probes.")
    if subject.machine.is_snapshot:
        return say("It takes two whole snapshots, given to compare.")
    if any(one.wider_probes for one in subject.attempts):
        return say("The probes ran only across this and other updates together.")
    return say("This jump was not probed: boot with steps=costs,load,costs.")


def judge(subject: Subject, limits: Limits) -> Iterator[Reason]:
    limit = limits.max_regress if limits.max_slowdown is None else limits.max_slowdown
    if not any(change.record_type == "impact" for one in subject.attempts for change in one.probes):
        has_evidence = "speed" in subject.in_old or any(
            one.wider_probes or "impact" in one.omitted for one in subject.attempts)
        yield _not_probed(subject, limits.max_slowdown is not None
                          or limit is not None and has_evidence)
    elif limit is not None:
        yield from _against(subject, limits, limit)
    else:
        moved = [_worst(shown) for boots in subject.probes.values()
                 if (shown := [one for one in boots if one.verdict in ("slower", "gone")])]
        yield unchecked("No --max-slowdown was given, and {moved:changes}." if moved else
                        "No --max-slowdown was given.", moved=moved)
