"""The table of checks. To add one, write its judge and add its row.

A judge yields reasons, and the check's answer is the worst of them. It yields `go` only for
evidence that it has seen.
"""

from collections.abc import Callable, Iterator, Sequence

from ucbench.decide import freeze, speed
from ucbench.decide.limits import Limits
from ucbench.decide.reasons import Reason, go, no_go, unchecked, unknown
from ucbench.log.boot import GOOD_OUTCOMES
from ucbench.results.source import UNKNOWN, grouped, revision_order
from ucbench.results.subjects import Subject
from ucbench.results.values import Values

_FAILURES = {
    "hung": "It did not take: {threads} hung",
    "faulted": "It did not take: {threads} faulted",
    "mismatch": "It did not take: {threads} did not end at the target, or reported a failure",
    "ignored": "It did not take: {threads} ignored the write",
    "refused": "Not loaded: it was refused for {threads}",
    "no-match": "Not loaded: no update fits {threads}",
    "not-reached": "The run stopped before it reached {threads}",
}
_SUCCESSES = {
    "updated": "It took on {threads}, in {boots:boot}.",
    "reloaded": "It was written again without a fault, in {boots:boot}. A reload cannot be "
                "verified, and may take less time than an upgrade.",
    "ready": "It fits, and would be loaded on {threads}. Nothing was written.",
    "current": "Nothing newer to load: the CPUs already run {before}.",
}
_WRONG = {
    "changed": "The results of {names:list} changed, on {revision}.",
    "cores": "Cores disagree on the results of {names:list}, on {revision}.",
    "stuck": "A random source is stuck on {revision}: {names:list}.",
    "zeros": "A random source gives zero as a success far too often on {revision}: {names:list}.",
}


def _outcome(subject: Subject, _: Limits) -> Iterator[Reason]:
    outcome, worst, total = subject.outcome, subject.worst, subject.machine.threads
    failures = set(subject.failures)
    failed = bool(failures) or any(one.failed for one in subject.attempts)
    if refusals := [one.refusal for one in worst if one.refusal]:
        yield no_go("Not loaded: {refusal}.", refusal=refusals[0])
    elif outcome in _FAILURES and total:
        yield (no_go if failed else unknown)(
            _FAILURES[outcome].format(threads="{some} of {total:thread}")
            + ", in {count} of {boots:boot}.", some=max(one.threads for one in worst) or "some",
            total=total, count=len(worst), boots=len(subject.attempts))
    elif failed:
        cause = "" if outcome in _FAILURES else "A boot failed or went silent: "
        yield no_go(cause + "{problems:first}.", problems=subject.failures)
    if doubts := [one for one in subject.doubts if one not in failures]:
        yield unknown("{problems:first}.", problems=doubts)
    elif any("update" in one.omitted for one in subject.attempts):
        yield unknown("A digest had no room for its updates: use the full log.")
    elif outcome in GOOD_OUTCOMES and not failed:
        is_part = any(one.partly_current for one in worst) or not total
        yield go(_SUCCESSES.get(outcome, "It passed.").replace(
            "{threads}", "every thread that needs it" if is_part else "all {total:thread}"),
            total=total, boots=len(worst), before=subject.before)
        boots, _failures, bound = subject.failure_rate
        if boots:
            yield unchecked("{boots:boot} cannot rule out that {bound:.1%} of loads fail.",
                            boots=boots, bound=bound)
    elif not subject.attempts:
        yield unchecked("No boot shows this update.")
    elif not failed and not (outcome in _FAILURES and total):
        yield unknown("No result can be trusted.")


def _features(subject: Subject, limits: Limits) -> Iterator[Reason]:
    lost, loads = subject.features("lost"), [one for one in subject.attempts if one.loaded]
    if forbidden := [name for name in lost if not limits.allows(f"lost={name}")]:
        yield no_go("It removes {names:list}.", names=forbidden)
    if allowed := [name for name in lost if name not in forbidden]:
        yield go("It removes {names:list}, which is allowed.", names=allowed)
    if incomplete := sum(not one.is_whole("change") for one in loads):
        yield unknown("The records of what changed are incomplete in {boots:boot}.",
                      boots=incomplete)
    elif not loads:
        yield unchecked("Only a load shows which features change.")
    elif not lost:
        yield go("No feature was lost.")
    if gained := subject.features("gained"):
        yield go("It adds {names:list}.", names=gained)


def _live(subject: Subject, limits: Limits) -> Iterator[Reason]:
    if not subject.has_update or subject.machine.is_snapshot:
        yield unchecked("There is no update to load.")
    elif subject.live == "unknown":
        yield unchecked("Nothing says whether it is safe to load under a running OS.")
    elif subject.live == "yes":
        yield go("The vendor allows a live load. This machine runs {before}.",
                 before=subject.before)
    else:
        cause = ("it needs {needs} or later first, from firmware or an early load" if subject.needs
                 else "software that uses a lost feature would fault" if subject.features("lost")
                 else "a guard warns against it")
        text = f"Do not load it under a running OS: {cause}."
        if limits.allows("not-live"):
            yield go(f"{text} That is allowed.", needs=subject.needs)
        else:
            yield no_go(text, needs=subject.needs)


def wrong_values(boots: Sequence[Values]) -> Iterator[Reason]:
    found = dict.fromkeys(one for boot in boots for one in boot.wrong)
    for (problem, revision), own in grouped(found, lambda one: (one.problem, one.revision)).items():
        yield no_go(_WRONG.get(problem, "The results of {names:list} are wrong, on {revision}."),
                    names=[one.name for one in own], revision=revision)


def _values(subject: Subject, _: Limits) -> Iterator[Reason]:
    yield from (objections := list(wrong_values(subject.values)))
    if incomplete := sum(not one.is_whole for one in subject.values):
        yield unknown("The records of the forms' results are incomplete in {boots:boot}.",
                      boots=incomplete)
    elif not subject.values:
        yield unchecked("The forms did not run: boot with steps=instructions,load,instructions.")
    elif not any(first in subject.before.split(",") and last in subject.target.split(",")
                 for one in subject.values for first, last in one.spans):
        yield unchecked("The forms' results were compared between cores, but not across this jump.")
    elif not objections:
        yield go("The forms give the same results before and after, and on every core.")


def _coverage(subject: Subject, limits: Limits) -> Iterator[Reason]:
    if not limits.has_fleet:
        yield unchecked("No --fleet was given.")
    elif not subject.in_fleet:
        yield unchecked("No server of the fleet would make this jump.")
    elif subject.attempts:
        yield go("The boots start from {before}, which the fleet runs.", before=subject.before)
    elif subject.before == UNKNOWN:
        yield unknown("The fleet does not say which revision it runs.")
    elif subject.target == UNKNOWN:
        yield unknown("No boot shows an update for its CPU, {cpu}.", cpu=subject.machine.signature)
    elif revision_order(subject.before) > revision_order(subject.target):
        yield unknown("The fleet's revision {before} does not look like one for its CPU, {cpu}.",
                      before=subject.before, cpu=subject.machine.signature)
    else:
        yield unknown("No boot goes straight from {before}, which the fleet runs, to {target}: "
                      "boot with baseline={before}.", before=subject.before, target=subject.target)


CHECKS: dict[str, Callable[[Subject, Limits], Iterator[Reason]]] = {
    "outcome": _outcome,
    "features": _features,
    "live": _live,
    "freeze": freeze.judge,
    "speed": speed.judge,
    "values": _values,
    "coverage": _coverage,
}
