"""The facts of a decision, on generated logs. test_answers.py has the checks."""

import csv
import io
import json
import re
from functools import partial

import pytest
from support import boot_logs
from support.boot_logs import MS, boot, lines
from support.host_command import ucodebench
from support.studies import decisions_of

INSPECT = dict(mode="inspect", ticks=0, kind="inspect", outcome="ready")
TRAP = [("error", {"code": "trap", "message": "CPU 3 trapped"})]


def change(name, way="lost"):
    return "change", dict(run=0, name=name, change=way, cpus=4)


def warning(code, message):
    return "warning", dict(code=code, message=message)


def probed(first="0x43", last="0x5e", **probes):
    """The records of two `costs` steps. Each probe is given as (ratio, verdict)."""
    records = []
    for step, revision in ((0, first), (2, last)):
        records += [("running", dict(step=step, revision=revision)), *boot_logs.costs(step, verw=9)]
    for name, (ratio, verdict) in probes.items():
        records.append(("impact", {"from": 0, "step": 2, "name": name, "verdict": verdict,
                                   "ratio": ratio, "noise": 0.02}))
    return records


def decide(log, budget_ms=None):
    return decisions_of(log, budget=budget_ms and budget_ms * 1000)


def pick(row, *names):
    return tuple(row[name] for name in names)


EVERYTHING = boot("serial", 400 * MS, update=dict(live="no", minimum="0x50")) + boot(
    update=dict(live="no", minimum="0x50", file="06-55-04"),
    late=[change("HLE"), change("MD_CLEAR", "gained"), *probed(gather=(4.1, "slower")),
          warning("withdrawn", "Intel withdrew it"), ("skip", dict(name="rtm", reason="no TSX"))],
)


@pytest.mark.parametrize("form", ["text", "markdown", "html", "json", "csv", "trace"])
def test_every_format_carries_it(tmp_path, form):
    (tmp_path / "a.log").write_bytes(EVERYTHING)
    table = ["--table", "decisions"] * (form in ("csv", "text"))
    done = ucodebench("report", tmp_path, "--budget", "100ms", "--format", form, *table, status=1)
    opening = re.split('Time from the order|"groups"|traceEvents', done.stdout.replace("\\", ""))[0]
    for words in (
        "It took on all 4 threads, in 2 boots.", "it needs 0x50 or later",
        "serial freezes it for up to 400.0 ms, over the budget of 100.0 ms.", "It removes HLE.",
        "It adds MD_CLEAR.", "gather takes 4.10 times as long", "Intel withdrew it", "no TSX",
        f"SHA-256 {'ab' * 32}, from 06-55-04",
    ):
        assert words in opening


def test_the_keys_for_scripts(tmp_path):
    (tmp_path / "a.log").write_bytes(EVERYTHING)
    report = partial(ucodebench, "report", tmp_path, "--format", status=1)
    (row,) = json.loads(report("json").stdout)["decisions"]
    names = ("before", "target", "outcome", "live", "needs", "gained", "lost", "slower")
    assert pick(row, *names) == (
        "0x43", "0x5e", "updated", "no", "0x50", ["MD_CLEAR"], ["HLE"], ["gather"])
    assert [pick(one, "mode", "worst", "within_budget") for one in row["freezes"]] == [
        ("serial", 400_000, None), ("parallel", 10_000, None)]
    text = report("csv", "--table", "decisions").stdout
    (row,) = csv.DictReader(io.StringIO(text))
    assert pick(row, *names) == (
        "0x43", "0x5e", "updated", "no", "0x50", "MD_CLEAR", "HLE", "gather")


def test_the_page_has_the_decision_then_the_timeline_then_tables(tmp_path):
    log = boot(machine={"product": "Fine"}) + boot("serial", outcome="hung")
    (tmp_path / "a.log").write_bytes(log)
    page = ucodebench("report", tmp_path, "--format", "html", status=1).stdout
    assert re.findall("<h2>(.*?)</h2>", page) == [
        "Not checked", "Further reasons", "Why it freezes", "Problems", "Checks", "Timeline",
        "Tables"]
    assert page.index("It did not take") < page.index("Fine") < page.index("<h2>")
    assert re.findall('<section class="(.*?)"', page) == ["no-go", "go"]
    assert all(f"<dt>{phase}</dt>" in page for phase in boot_logs.PHASES)


def test_one_entry_for_each_machine_type_and_pair_of_revisions():
    variants = [
        {}, {"mode": "serial"}, {"result": {"state": "idle"}}, INSPECT, {"before": "0x44"},
        {"machine": {"hypervisor": "KVM"}}, {"mode": "empty", "kind": "empty", "outcome": "done",
                                             "ticks": 0, "before": "0x1"},
    ]
    rows = decide(b"".join(boot(**{"ticks": (9 + n) * MS} | one) for n, one in enumerate(variants)))
    assert [pick(row, "virtual", "before", "outcome", "boots") for row in rows] == [
        (False, "0x43", "updated", 4), (False, "0x44", "updated", 1), (True, "0x43", "updated", 1)]
    assert "all 4 threads, in 3 boots" in rows[0]["text"] and "virtual" not in rows[0]["text"]
    assert "virtual machine" in rows[2]["text"]


def test_an_inspection_says_what_would_happen_and_no_more():
    (row,) = decide(boot(**INSPECT))
    assert pick(row, "outcome", "live", "freezes", "feature_boots") == ("ready", "yes", [], 0)
    assert "Nothing was written" in row["text"] and "allows a live load" in row["text"]
    assert "took" not in row["text"] and "lost" not in row["text"]


def test_a_refusal_gives_its_reason():
    reason = [("error", dict(code="erratum-bdx90", message="it may hang"))]
    (row,) = decide(boot(**INSPECT | {"outcome": "refused"}, early=reason,
                         update=dict(live="no", minimum="0x40")))
    assert pick(row, "outcome", "live", "needs") == ("refused", "no", None)
    assert "erratum-bdx90: it may hang" in row["text"]


def cut_after(word, log):
    return b"".join(log[:1 + next(n for n, line in enumerate(log) if word in line)])


@pytest.mark.parametrize("bad, outcome", [
    (boot(ticks=MS, outcome="ignored"), "ignored"),
    (boot(ticks=MS, outcome="melted"), "melted"),
    (boot(ticks=MS, late=TRAP), "failed"),
    (cut_after(b" result ", lines(ticks=MS)), "failed"),
    (cut_after(b" update ", lines(ticks=MS)), "unknown"),
    (boot(ticks=MS).replace(b"kind=", b"#"), "unknown"),
    (boot(ticks=MS, result={"ticks": "x"}), "unknown"),
], ids=["ignored", "new outcome", "trap", "no end", "died loading", "result lost", "malformed"])
def test_one_bad_boot_among_good_ones_decides(bad, outcome):
    (row,) = decide(boot() + bad + boot(ticks=11 * MS), 100)
    assert pick(row, "outcome", "outcomes") == (outcome, {outcome: 1, "updated": 2})
    assert [one["within_budget"] for one in row["freezes"]] == [None]
    assert row["answer"] != "go" and "It took" not in row["text"]


def test_the_threads_that_did_not_take_it_are_counted():
    log = boot(outcome="ignored", cpu=lambda apic: {"outcome": "updated"} if apic else {})
    (row,) = decide(log)
    assert "1 of 4 threads ignored the write" in row["text"]


def test_a_failed_boot_that_shows_no_update_is_mentioned():
    strays = [boot(ticks=[], late=TRAP, machine=keys) for keys in ({}, {"product": "Other"})]
    row, other = decide(boot() + b"".join(strays))
    assert pick(other, "product", "answer", "boots") == ("Other", "no-go", 0)
    assert pick(row, "outcome", "other_failures") == ("updated", 1)
    assert row["answer"] == "unknown"


def test_a_damaged_log_does_not_show_that_nothing_was_lost():
    (row,) = decide(boot(late=[change("HLE")]).replace(b"HLE", b"#"))
    assert pick(row, "outcome", "lost", "feature_boots", "damaged") == ("updated", [], 0, 1)
    assert "No feature" not in row["text"] and "No feature" in decide(boot())[0]["text"]


@pytest.mark.parametrize("answers, live", [
    (["yes", "yes"], "yes"), (["yes", "unknown"], "unknown"), (["unknown", "no", "yes"], "no"),
])
def test_the_worst_answer_on_live_counts(answers, live):
    (row,) = decide(b"".join(boot(ticks=MS + n, update={"live": answer})
                             for n, answer in enumerate(answers)))
    assert row["live"] == live and ("The logs differ" in row["text"]) == (live != "yes")
    assert ("allows" in row["text"]) == (live == "yes")


def test_a_lost_feature_qualifies_a_live_load():
    (row,) = decide(boot(late=[change("RTM")]) + boot(ticks=MS))
    assert "a lost feature would fault" in row["text"] and "only some boots: RTM" in row["text"]


def test_two_files_with_one_revision():
    (row,) = decide(boot() + boot(ticks=MS, update={"sha256": "cd" * 32}))
    assert row["sha256"] == ["ab" * 32, "cd" * 32] and "different hashes" in row["text"]


def test_each_state_has_its_own_place_in_the_budget():
    log = boot(ticks=[5 * MS, 20 * MS]) + boot(ticks=[5 * MS, 21 * MS], result={"state": "guest"})
    assert [one["within_budget"] for one in decide(log, 20)[0]["freezes"]] == [True, False]
    (row,) = decide(boot(hz=0), 20)
    assert row["freezes"][0]["within_budget"] is None and "cannot be checked" in row["text"]


def test_only_a_clear_slowdown_is_slower():
    (row,) = decide(boot(late=probed(
        pause=(1.5, "unsure"), rdrand=(2, "slower"), gather=(4, "slower"), rtm=(0, "gone"),
        multiply=(1, "same"),
    )))
    assert pick(row, "slower", "unsure", "gone") == (["gather", "rdrand"], ["pause"], ["rtm"])
    assert "gather takes 4.00 times as long, rdrand takes 2.00" in row["text"]
    assert "was not probed" in decide(boot())[0]["text"]


def test_a_slowdown_across_two_updates_is_blamed_on_neither():
    (row,) = decide(boot(late=probed("0x40", gather=(4, "slower"))))
    assert pick(row, "slower", "slower_across") == ([], ["gather (0x40 -> 0x5e)"])
    assert "across this and other updates" in row["text"]


def test_the_crossover_is_the_median_of_the_boots():
    def swept(rate):
        found = [("core", dict(step=1, affected="no")), ("crossover", dict(step=1, rate=rate))]
        return boot(ticks=MS + len(str(rate)), late=[*boot_logs.l1tf(), *found])

    (row,) = decide(swept("never") + swept(9000) + swept(120_000))
    assert row["l1tf"] == [{"revision": "0x5e", "affected": "no", "crossover": 120_000}]
    assert "not affected by L1TF" in row["text"]
