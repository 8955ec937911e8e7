"""Each check gives the right reason, and no other. test_answers.py has the answers."""

from argparse import ArgumentTypeError
from contextlib import nullcontext

import pytest
from support.boot_logs import MS, boot, digest_of, probed, silent
from support.studies import study_of
from ucbench.decide import freeze
from ucbench.decide.limits import Limits, allowance, check_allowances
from ucbench.decide.verdict import Verdict, decide, decide_one
from ucbench.errors import UsageError
from ucbench.fleet.servers import ServerType
from ucbench.log.reader import Problem
from ucbench.render import words
from ucbench.results import fleet, study
from ucbench.results.attempts import Attempt
from ucbench.results.probes import Change
from ucbench.results.source import Machine, Stage
from ucbench.results.subjects import Subject
from ucbench.results.values import Values, Wrong

INSPECT = dict(mode="inspect", ticks=0, kind="inspect", outcome="ready")
CURRENT = dict(ticks=0, kind="none", outcome="current", before="0x5e")
RELOAD = dict(kind="reload", outcome="reloaded", before="0x5e")
REVISIONS = dict(result={"before": "0x43", "target": "0x5e"})
TRAP = [("error", {"code": "trap", "message": "CPU 3 trapped"})]
BUDGET, SLOWDOWN = dict(budget=20_000), dict(max_slowdown=0.1)
RATE, OS = "unchecked: 1 boot cannot rule out that 95.0%", "unchecked: An OS adds its own time"


def changed(way, *names):
    return boot(late=[("change", dict(run=0, name=name, change=way)) for name in names])


def assert_reasons(subject, limits, check, expected):
    found = [f"{one.answer}: {words.message(one)}"
             for one in decide_one(subject, Limits(**limits)).checks[check]]
    assert len(found) == len(expected), found
    for text, pattern in zip(found, expected):
        start, *others = pattern.split("...")
        assert text.startswith(start) and all(part in text for part in others)


REASONS = [
    ("outcome", boot(), {}, ["go: It took on all 4 threads, in 1 boot.", RATE]),
    ("outcome", boot(cpu=lambda apic: {} if apic else {"outcome": "current"}), {},
     ["go: It took on every thread that needs it", RATE]),
    ("outcome", boot(machine={"threads": ""}), {}, ["go: It took on every thread that", RATE]),
    ("outcome", boot(**INSPECT), {}, ["go: It fits"]),
    ("outcome", boot(outcome="hung") + boot(ticks=MS), {},
     ["no-go: It did not take: 4 of 4 threads hung, in 1 of 2 boots."]),
    ("outcome", boot(outcome="hung", machine={"threads": ""}), {}, ["no-go: /...ended hung"]),
    ("outcome", boot(outcome="not-reached"), {}, ["no-go: The run stopped before it reached 4"]),
    ("outcome", boot(late=TRAP), {}, ["no-go: A boot failed or went silent...CPU 3 trapped"]),
    ("outcome", boot(ticks=[], late=TRAP), {}, ["no-go: A boot failed", "unchecked: No boot"]),
    ("outcome", silent(), {}, ["no-go: A boot failed or went silent...no end record"]),
    ("outcome", boot().replace(b"apic=2", b"#"), {}, ["unknown: /...cut or garbled"]),
    ("outcome", digest_of(boot(**REVISIONS), lambda record: record.type == "update"), {},
     ["unknown: A digest had no room for its updates"]),
    ("outcome", boot(ticks=[], early=[("update", dict(run=0, revision="0x5e"))]), {},
     ["unknown: No result can be trusted."]),
    ("outcome", boot(outcome="hung", cpu=lambda apic: {"outcome": "current"} if apic else {})
     + boot(ticks=MS, outcome="hung"), {}, ["no-go: It did not take: 4 of 4"]),
    ("outcome", boot(cpu=lambda apic: {} if apic else {"outcome": "current"}) + boot(ticks=MS), {},
     ["go: It took on every thread that needs it", "unchecked: 2 boots"]),
    ("outcome", boot(ticks=[]), {}, ["unchecked: No boot shows this update."]),
    ("features", boot(), {}, ["go: No feature was lost."]),
    ("features", boot(**INSPECT), {}, ["unchecked: Only a load"]),
    ("features", changed("gained", "A"), {}, ["go: No feature was lost.", "go: It adds A."]),
    ("features", changed("lost", "A", "B"), dict(allowed=["lost=B"]),
     ["no-go: It removes A.", "go: It removes B, which is allowed."]),
    ("live", boot(), {}, ["go: The vendor allows a live load. This machine runs 0x43."]),
    ("live", boot(**CURRENT), {}, ["unchecked: There is no update"]),
    ("live", boot(update={"live": "unknown"}), {}, ["unchecked: Nothing says"]),
    ("live", boot(update={"live": "no"}), {}, ["no-go: Do not...a guard warns"]),
    ("live", boot(update={"live": "no", "minimum": "0x50"}), {}, ["no-go: Do not...needs 0x50"]),
    ("live", changed("lost", "A"), dict(allowed=["not-live"]), ["go: Do not...lost...is allowed"]),
    ("freeze", boot(), {}, ["unchecked: No --budget", f"{OS}...state=spin, without an NMI"]),
    ("freeze", boot(result={"nmi": "on"}), BUDGET, ["go: parallel...within", f"{OS}..., with an"]),
    ("freeze", boot(result={"nmi": "on"}) + boot(ticks=[MS, 30 * MS]), BUDGET,
     ["no-go: parallel freezes it for up to 30.00 ms, over", "go: ", f"{OS}...with and without"]),
    ("freeze", boot(result={"nmi": "on"}) + boot("serial", result={"nmi": "on"}), {},
     ["unchecked: No --budget", f"{OS}..., with an"]),
    ("freeze", boot() + boot("serial", outcome="hung"), BUDGET,
     ["unknown: A boot with serial failed", "go: parallel", OS]),
    ("freeze", boot() + boot(ticks=MS, outcome="hung"), BUDGET, ["unknown: A boot with", OS]),
    ("freeze", boot().replace(b"apic=2", b"#"), BUDGET, ["unknown: A boot with", OS]),
    ("freeze", boot() + silent(), BUDGET, ["unknown: A boot with", OS]),
    ("freeze", boot(hz=0), BUDGET, ["unknown: The TSC rate", OS]),
    ("freeze", boot(**CURRENT), BUDGET, ["unchecked: There is no update"]),
    ("freeze", boot(**INSPECT), BUDGET, ["unknown: No upgrade or reload was timed."]),
    ("freeze", boot(), BUDGET | dict(modes=["lead"]), ["unknown: ...not timed with lead"]),
    ("freeze", boot("ramp"), BUDGET, ["unknown: A ramp...mode=parallel."]),
    ("freeze", boot("ramp"), BUDGET | dict(modes=["ramp", "lead"]), ["unknown: A ramp...=lead."]),
    ("freeze", boot("ramp", outcome="hung"), BUDGET, ["unknown: No upgrade or reload"]),
    ("speed", boot(), {}, ["unchecked: This jump was not probed"]),
    ("speed", boot(**CURRENT), SLOWDOWN, ["unchecked: The revision does not change"]),
    ("speed", boot(**RELOAD), SLOWDOWN, ["unknown: A reload changes nothing"]),
    ("speed", boot(ticks=[]), SLOWDOWN, ["unknown: This jump was not probed"]),
    ("speed", probed({"a": 1}, first="0x40"), SLOWDOWN, ["unknown: The probes ran only across"]),
    ("speed", digest_of(probed({"a": 1}, **REVISIONS), lambda record: record.type == "impact"),
     SLOWDOWN, ["unknown: A digest had no room"]),
    ("speed", digest_of(probed({"a": 1}, **REVISIONS), lambda record: record.type == "speed"),
     SLOWDOWN, ["unknown: A digest or a damaged log", "go: "]),
    ("speed", probed({"a": 1}), {}, ["unchecked: No --max-slowdown was given."]),
    ("speed", probed({"a": 2}) + probed({"a": 3}, ticks=MS), {}, ["unchecked: ...a takes 3.00"]),
    ("speed", probed({"a": 2, "b": 3, "c": 1.1, "d": 1}), SLOWDOWN | dict(allowed=["slower=b"]),
     ["no-go: a takes 2.00", "unknown: Noise...for c.", "go: b takes 3.00...allowed",
      "go: Within 10%: 2 probes."]),
    ("speed", probed({"a": 2}, clock=2), SLOWDOWN, ["no-go: "]),
    ("speed", probed({"a": 1.111}), SLOWDOWN, ["unknown: Noise", "go: "]),
    ("speed", probed({"a": 1}, noise=0.1), SLOWDOWN, ["go: Within 10%: 2 probes."]),
    ("coverage", boot(), {}, ["unchecked: No --fleet"]),
    ("coverage", boot(), dict(has_fleet=True), ["unchecked: No server of the fleet"]),
]


@pytest.mark.parametrize("check, log, limits, expected", REASONS,
                         ids=[f"{row[0]} {row[3][0]}" for row in REASONS])
def test_reasons(check, log, limits, expected):
    (subject,) = study_of(log).subjects
    assert_reasons(subject, limits, check, expected)


def change(name, ratio=1, noise=0.01, verdict=None, **keys):
    stage = Stage(Machine(), "0x43", "0")
    verdict = verdict or ("slower" if ratio > 1.05 + noise else "same")
    return Change("impact", stage, stage, name, verdict, None, None, ratio, noise, **keys)


def attempt(*probes, before="0x43", outcome="updated", **keys):
    return Attempt(before, "0x5e", outcome, loaded=True, probes=probes, **keys)


def jump(*attempts, before="0x43", machine=Machine(), **keys):
    return Subject(machine, before, "0x5e", attempts=attempts, **keys)


def checked(*spans, wrong=()):
    return jump(attempt(), values=[Values(wrong, spans, is_whole=True)])


SNAPSHOT, REGRESS = Machine(is_snapshot=True), dict(max_regress=0.1)
REST, FORM = change("other-forms", count=9), dict(family="f", family_size=2)
NOISY_FORM = attempt(change("a", noise=0.3, **FORM), REST)
RELOADS = [attempt(before="0x5e", outcome="reloaded", follows_upgrade=one) for one in (True, False)]
NOISE, LACKS = "unknown: Noise cannot rule out 10% for a.", "unknown: A digest or a damaged log"
APART = "unchecked: The forms' results were compared between cores"

# Evidence that takes a long log to bring about.
BUILT = [
    ("outcome", jump(attempt(failed=True), failures=[Problem("", None, "x")]), {}, ["no-go: "]),
    ("live", jump(attempt(features=[("lost", "A")]), machine=SNAPSHOT), {}, ["unchecked: "]),
    ("values", jump(attempt()), {}, ["unchecked: The forms did not run"]),
    ("values", checked(("0x40", "0x43"), ("0x43", "0x5e")), {}, ["go: The forms give the same"]),
    ("values", checked(("0x40", "0x5e")), {}, [APART]),
    ("values", checked(("0x43", "0x60")), {}, [APART]),
    ("values", checked(("0x43", "0x5e"), wrong=[Wrong("a", "changed", "0x5e")]), {}, ["no-go: "]),
    ("speed", jump(attempt(change("a", 1.4, verdict="unsure"))), SLOWDOWN, [NOISE]),
    ("speed", jump(attempt(change("a", 2)), attempt(change("a", None, None, "gone"))), SLOWDOWN,
     ["no-go: a is gone"]),
    ("speed", jump(NOISY_FORM, attempt(REST)), SLOWDOWN, ["go: Within 10%: 10 probes and forms"]),
    ("speed", jump(NOISY_FORM, attempt(REST, damaged=True)), SLOWDOWN, [NOISE, LACKS, "go: "]),
    ("speed", jump(NOISY_FORM, NOISY_FORM, attempt()), SLOWDOWN, [NOISE, "go: "]),
    ("speed", jump(attempt(change("a", noise=0.3), REST), attempt(REST)), SLOWDOWN,
     [NOISE, "go: "]),
    ("speed", jump(attempt(REST), attempt(change("other-forms", count=5))), SLOWDOWN,
     ["go: Within 10%: 5 probes and forms"]),
    ("speed", jump(attempt(change("a", **FORM), change("b"))), SLOWDOWN, ["go: ...and forms"]),
    ("speed", jump(attempt(change("a", noise=0.3)), busy=["NEW"]), SLOWDOWN,
     ["unknown: The host was too busy to measure, in NEW."]),
    ("speed", jump(attempt(REST), attempt(omitted=["impact"])), SLOWDOWN, [LACKS, "go: "]),
    ("speed", jump(attempt(change("a", 3, 2)), attempt(change("a", 2))),
     SLOWDOWN | dict(allowed=["slower=a"]), ["go: a takes 2.00"]),
    ("speed", jump(attempt(change("a", 1.2, 0.3))), SLOWDOWN | dict(allowed=["slower=a"]),
     ["go: ...which is allowed"]),
    ("speed", jump(RELOADS[0], before="0x5e"), SLOWDOWN, ["unchecked: The revision does not"]),
    ("speed", jump(*RELOADS, before="0x5e"), SLOWDOWN, ["unknown: A reload changes nothing"]),
    ("speed", jump(attempt(follows_upgrade=True)), SLOWDOWN, ["unknown: This jump was not"]),
    ("speed", jump(machine=SNAPSHOT), SLOWDOWN, ["unknown: It takes two whole"]),
    ("speed", jump(attempt()), REGRESS, ["unchecked: This jump was not probed"]),
    ("speed", jump(attempt(), in_old=["speed"]), REGRESS, ["unknown: This jump was not probed"]),
    ("speed", jump(attempt(), in_old=["speed"]), {}, ["unchecked: This jump was not probed"]),
    ("speed", jump(attempt(), attempt(wider_probes=[REST])), REGRESS, ["unknown: The probes ran"]),
    ("speed", jump(attempt(omitted=["impact"])), REGRESS, ["unknown: A digest had no room"]),
]


@pytest.mark.parametrize("check, subject, limits, expected", BUILT,
                         ids=[f"{row[0]} {row[3][0]}" for row in BUILT])
def test_reasons_from_built_subjects(check, subject, limits, expected):
    assert_reasons(subject, limits, check, expected)


def test_a_problem_of_the_input_fails_without_any_subject():
    assert Verdict([], [Problem("a.log", None, "it is cut")], Limits()).exit_code == 1


def test_a_rung_that_was_refused_or_never_reached():
    ladder = [("ladder", dict(revisions="0x50,0x5e")),
              ("warning", dict(code="passed-over", revision="0x50", message="it may hang"))]
    refused, _ = study_of(boot(early=ladder)).subjects
    assert_reasons(refused, {}, "outcome", ["no-go: Not loaded: it may hang."])
    later = [("result", dict(run=1, mode="parallel", kind="none", outcome="not-reached", ticks=0,
                             before="0x43", target="0x60"))]
    _, unreached = study_of(boot(outcome="hung", late=later)).subjects
    assert_reasons(unreached, {}, "outcome", ["unknown: The run stopped before it reached some"])


@pytest.mark.parametrize("log, limits", [
    (boot(hz=0), BUDGET), (boot(), BUDGET | dict(modes=["lead"])), (boot(), {}),
    (boot(outcome="hung"), BUDGET),
], ids=["no TSC rate", "another mode", "no budget", "no time"])
def test_a_budget_that_does_not_apply_is_neither_met_nor_missed(log, limits):
    (subject,) = study_of(log).subjects
    assert freeze.is_within(subject.groups[0], subject, Limits(**limits)) is None


def test_a_pool_with_no_partner_has_no_verdict_on_its_times():
    (subject,) = study.against(study_of(boot()), study_of(boot("serial"))).subjects
    assert [(freeze.median_verdict(one, 0.1), freeze.worst_verdict(one, 0.1))
            for one in subject.comparisons] == [("not in OLD",) * 2, ("missing from NEW",) * 2]


@pytest.mark.parametrize("text, error", [
    ("not-live", None), ("lost=hle", None), ("lost=Odd", None), ("slower=odd", None),
    ("slower=pause@efficiency", None), ("lost=AVX3", "no feature.*is it lost=AVX"),
    ("slower=zzzzzzzz", "no probe that is known$"), ("slow=pause", "none of"),
])
def test_an_allowance_names_something_in_the_kernel_or_the_logs(text, error):
    subjects = study_of(changed("lost", "Odd") + probed({"odd": 1}, ticks=MS)).subjects
    with pytest.raises((UsageError, ArgumentTypeError), match=error) if error else nullcontext():
        check_allowances([allowance(text)], subjects)


@pytest.mark.parametrize("signature, running, expected", [
    (0x50654, 0x43, "go: The boots start from 0x43"),
    (0x50654, 0x50, "unknown: No boot goes straight from 0x50...baseline=0x50"),
    (0x50654, None, "unknown: The fleet does not say"),
    (0x50654, 0xFFFFFFFF, "unknown: The fleet's revision 0xffffffff"),
    (0x606A6, 0x43, "unknown: No boot shows an update for its CPU, 0x606a6"),
])
def test_coverage(signature, running, expected):
    servers = [ServerType("web", signature, None, running, None, 0)]
    subject = next(fleet.with_fleet(study_of(boot()).subjects, servers))
    assert_reasons(subject, dict(has_fleet=True), "coverage", [expected])


def boots(*times, **keys):
    return b"".join(boot(ticks=round(time * MS), **keys) for time in times)


OLD = boots(100, 101, 102)
CHANGE = "With parallel the median freeze changes by"


@pytest.mark.parametrize("old, new, expected", [
    (OLD, boots(103, 104, 105), [f"go: {CHANGE} +3.0% and the worst by +2.9%.", OS]),
    (boots(99, 100, 300), boots(120, 121, 122), [f"unknown: {CHANGE}...too few boots", OS]),
    (boots(*range(99, 105), 300), boots(*range(120, 127)), [f"no-go: {CHANGE}...past", OS]),
    (OLD, boots(*range(90, 99), 113), [f"no-go: {CHANGE}...worst by +10.8%", OS]),
    (boots(98, 99, 100), boots(*range(80, 89), 110), [f"go: {CHANGE}...worst by +10.0%", OS]),
    (OLD, boots(108, 109, 110), [f"go: {CHANGE} +7.9%", OS]),
    (OLD, boots(500), [f"unknown: {CHANGE}...It takes three on each side", OS]),
    (OLD, boots(1, 2, 3, mode="serial"), ["unknown: OLD has no timed upgrade with serial",
                                          "unknown: NEW has no timed upgrade with parallel", OS]),
    (OLD, boot(**INSPECT, target="0x60"), ["unknown: No upgrade or reload was timed."]),
    (OLD, boot(**CURRENT), ["unchecked: No upgrade or reload was timed."]),
    (boot(**INSPECT), boot(**INSPECT, target="0x60"), ["unchecked: No upgrade or reload"]),
], ids=range(11))
def test_against_an_old_release(old, new, expected):
    subject = study.against(study_of(old), study_of(new)).subjects[0]
    assert_reasons(subject, dict(max_regress=0.1), "freeze", expected)


def test_a_lower_bound_at_the_limit_is_not_past_it():
    old, new = study_of(boots(98, 99, 100)), study_of(boots(110, 111, 112))
    (subject,) = study.against(old, new).subjects
    assert freeze.median_verdict(subject.comparisons[0], 0.1) == "too few boots to tell"


def test_with_nothing_checked_nothing_is_known():
    assert decide_one(Subject(Machine()), Limits()).answer == "unknown"


@pytest.mark.parametrize("limits, answers", [({}, []), (BUDGET, ["unknown"])])
def test_a_boot_with_no_update_needs_an_answer_only_under_a_limit(limits, answers):
    verdict = decide(study_of(boot(ticks=[])).subjects, [], Limits(**limits))
    assert ([one.answer for one in verdict.decisions], verdict.exit_code) == (answers, len(answers))
