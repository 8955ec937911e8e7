"""Go, no-go or unknown: each check, in each command that uses it."""

import gzip
import io
import json
import lzma
import tarfile
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import zstandard
from hypothesis import given, strategies as st
from support.boot_logs import MS, boot, lines, probed, rewritten, silent
from support.host_command import ROOT, ucodebench
from support.host_dumps import cpuinfo
from support.microcode_files import intel
from support.studies import decisions_of, report_of, study_in, study_of
from ucbench.log.campaign import Plan

INSPECT = dict(mode="inspect", ticks=0, kind="inspect", outcome="ready")
CURRENT = dict(ticks=0, kind="none", outcome="current", before="0x5e")
LOST = [("change", dict(run=0, name="AVX2", change="lost", cpus=4))]
NOT_LIVE = dict(live="no", minimum="0x50")
BUDGET, SLOWDOWN = dict(budget=100_000), dict(max_slowdown=0.1)
ASKED = "mode=parallel then=halt"


def objections(row):
    return [f"{reason['check']} {reason['answer']}" for reason in row["reasons"]]


def times(*ratios, **keys):
    return b"".join(probed({"pause": one}, ticks=MS + n, **keys) for n, one in enumerate(ratios))


CHECKS = {
    "a good update": (probed({"pause": 1}), BUDGET | SLOWDOWN, []),
    "nothing to load": (boot(**CURRENT), BUDGET | SLOWDOWN, []),
    "ignored": (boot(outcome="ignored"), {}, ["outcome no-go", "features unknown"]),
    "silent": (boot(ticks=MS) + silent(), {}, ["outcome no-go", "features unknown"]),
    "damaged": (boot().replace(b"apic=2", b"#"), {}, ["outcome unknown", "features unknown"]),
    "lost": (boot(late=LOST), {}, ["features no-go", "live no-go"]),
    "lost, allowed": (boot(late=LOST), dict(allowed=["lost=avx2"]), ["live no-go"]),
    "another is allowed": (boot(late=LOST), dict(allowed=["lost=AVX", "not-live"]),
                           ["features no-go"]),
    "both allowed": (boot(late=LOST), dict(allowed=["lost=AVX2", "not-live"]), []),
    "not live": (boot(update=NOT_LIVE), {}, ["live no-go"]),
    "not live, allowed": (boot(update=NOT_LIVE), dict(allowed=["not-live"]), []),
    "live unknown": (boot(update={"live": "unknown"}), {}, []),
    "at the budget": (boot(ticks=100 * MS), BUDGET, []),
    "over it": (boot() + boot("serial", 101 * MS), BUDGET, ["freeze no-go"]),
    "a serial control": (boot() + boot("serial", 101 * MS), BUDGET | dict(modes=["parallel"]), []),
    "that mode never ran": (boot("serial"), BUDGET | dict(modes=["parallel"]), ["freeze unknown"]),
    "only inspected": (boot(**INSPECT), BUDGET, ["freeze unknown"]),
    "no TSC rate": (boot(hz=0), BUDGET, ["freeze unknown"]),
    "never probed": (boot(), SLOWDOWN, ["speed unknown"]),
    "probed across two": (probed({"pause": 1}, first="0x40"), SLOWDOWN, ["speed unknown"]),
    "probed across none": (probed({"pause": 4}, last="0x43"), SLOWDOWN, ["speed unknown"]),
    "slower": (times(1.12), SLOWDOWN, ["speed no-go"]),
    "slower, no limit": (times(4), {}, []),
    "slower, allowed": (probed({"pause@efficiency": 4}), SLOWDOWN | dict(allowed=["slower=pause"]),
                        []),
    "within its noise of the limit": (times(1.11), SLOWDOWN, ["speed unknown"]),
    "just under": (times(1.089), SLOWDOWN, []),
    "not surely under": (times(1.09), SLOWDOWN, ["speed unknown"]),
    "in two boots of five": (times(1, 1, 1, 4, 4), SLOWDOWN, ["speed no-go"]),
    "noise": (times(1.02, noise=3), SLOWDOWN, ["speed unknown"]),
    "noise, and a high ratio": (times(1.3, noise=3), SLOWDOWN, ["speed unknown"]),
    "a quiet boot settles it": (times(1.02, noise=3) + probed({"pause": 1}), SLOWDOWN, []),
    "unless most point past": (times(2, 2, noise=3) + probed({"pause": 1}), SLOWDOWN,
                               ["speed unknown"]),
    "but not one that could not compare": (times(1.02, noise=3) + probed({"pause": "new"}),
                                           SLOWDOWN, ["speed unknown"]),
    "gone": (probed({"tsx": "gone", "pause": 1}), SLOWDOWN, ["speed no-go"]),
    "new and faster": (probed({"tsx": "new", "pause": 0.5}), SLOWDOWN, []),
    "the clock halves": (probed({"pause": 1}, clock=2), SLOWDOWN, ["speed no-go"]),
}


@pytest.mark.parametrize("name", CHECKS)
def test_check(name):
    log, limits, expected = CHECKS[name]
    (row,) = decisions_of(log, **limits)
    assert objections(row) == expected
    assert row["answer"] == (expected[0].split()[1] if expected else "go")
    assert report_of(study_of(log), **limits).verdict.exit_code == bool(expected)


def test_go_names_what_it_does_not_claim():
    (row,) = decisions_of(boot(update={"live": "unknown"}, result={"state": "idle"}), **BUDGET)
    assert row["unchecked"] == ["live", "speed", "values", "coverage"]
    assert "An OS adds its own time" in row["text"] and "state=idle, without an NMI" in row["text"]
    assert "a cycle of the clock takes 2.00" in decisions_of(probed({"a": 1}, clock=2))[0]["text"]


@pytest.mark.parametrize("log, limits, advice", [
    (boot(kind="reload", outcome="reloaded", before="0x5e"), SLOWDOWN, "from an older revision."),
    (boot("ramp"), BUDGET | dict(modes=["ramp"]), "boot with mode=parallel."),
], ids=["a reload", "a ramp"])
def test_the_advice_is_not_to_do_the_same_again(log, limits, advice):
    assert decisions_of(log, **limits)[0]["reasons"][0]["message"].endswith(advice)


def test_one_subjects_evidence_is_not_anothers():
    log = probed({"pause": 1}, target="0x50", last="0x50") + boot(before="0x50")
    log += boot(**INSPECT, machine={"product": "Other"})
    assert [objections(row) for row in decisions_of(log, **BUDGET, **SLOWDOWN)] == [
        [], ["speed unknown"], ["freeze unknown", "speed unknown"]]


def test_every_figure_of_a_freeze():
    log = boot(ticks=[10 * MS, 30 * MS, 14 * MS], result={"floor": MS, "state": "guest"},
               cpu=lambda apic: {"wake": apic * MS, "stolen": (20 + apic) * MS})
    assert decisions_of(log, budget=20_000)[0]["freezes"] == [dict(
        kind="upgrade", mode="parallel", settings="state=guest", state="guest", boots=1, failures=0,
        median=14_000, worst=30_000, floor=1000, stolen=23_000, within_budget=False)]


def campaign(name, logs, boots=None, bmc="bmc"):
    plan = Plan(bmc, ["parallel"], {}, len(logs) if boots is None else boots)
    return {f"{name}/campaign.json": plan.encode().encode(),
            **{f"{name}/boot-{n:04}-parallel.log": log for n, log in enumerate(logs, 1)}}


def good(number, **keys):
    return boot(ticks=MS + number, options=ASKED, **keys)


@pytest.mark.parametrize("files, answer, words", [
    (campaign("b", [], boots=0), "unknown", "never booted"),
    (campaign("b", [b"Memory test passed."]), "unknown", "no records"),
    (campaign("b", [good(2, threads=2)], boots=3), "unknown", "2 of the campaign's 3 boots"),
    (campaign("b", [boot(threads=2)]), "unknown", "did not run with then=halt"),
    (campaign("b", [good(2, threads=2), gzip.compress(good(3))[:99]]), "unknown", "damaged gzip"),
    (campaign("b", [good(2, threads=2)]) | {"b/boot-0002-parallel.partial": silent(threads=2)},
     "no-go", "went silent"),
    (campaign("b", [good(2, threads=2)]) | {"b/campaign.json": b"{"}, "unknown", "no campaign's"),
    (campaign("b", [good(2, threads=2), good(3, machine={"hypervisor": "TCG"})]), "unknown",
     "of another machine"),
], ids=range(8))
def test_a_campaigns_trouble_is_its_own_subjects(tmp_path, files, answer, words):
    rows = report_of(study_in(tmp_path, **campaign("a", [good(1)]), **files)).rows("decisions")
    assert {row["type"]: row["answer"] for row in rows} == {"a": "go", "b": answer}
    assert words in json.dumps([row["reasons"] for row in rows])


@pytest.mark.parametrize("files, answer", [
    (campaign("a", [good(1), good(1)]), "unknown"),
    (campaign("a", [good(1), good(1)[:-40]]), "unknown"),
    (campaign("a", [good(1)]) | campaign("b", [good(1)], bmc="other"), "unknown"),
    (campaign("a", [good(1)]) | campaign("backup", [good(1)]), "go"),
    (campaign("a", [good(1), good(1) + good(2)]), "go"),
], ids=["a copy", "a partial copy", "another server's", "a backup", "replayed before its own"])
def test_a_copy_does_not_stand_for_a_campaigns_boot(tmp_path, files, answer):
    found = report_of(study_in(tmp_path, **files))
    assert [one.answer for one in found.verdict.decisions] == [answer]
    assert found.verdict.exit_code == (answer != "go")


def tarred(name, data):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


PACKINGS = {
    "b.partial": bytes,
    "b.log.lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "b.log.zst": zstandard.compress,
    "b.gz.gz": lambda data: gzip.compress(gzip.compress(data)),
    "b.tar": lambda data: tarred("b.log.gz", gzip.compress(data)),
}


@pytest.mark.parametrize("name", PACKINGS)
def test_report_and_plan_read_the_same_things(tmp_path, name):
    slow = PACKINGS[name](boot(ticks=900 * MS, before="0x2000043", machine={"platform": 0}))
    found = study_in(tmp_path / "logs", **{name: slow})
    assert objections(report_of(found, **BUDGET).rows("decisions")[0]) == ["freeze no-go"]
    assert [row["running"] for row in plan(tmp_path, tmp_path / "logs")] == ["0x2000043"]


def plan(folder, fleet, *words, status=0, **update):
    (folder / "release").write_bytes(intel(**dict(revision=0x2007006, platforms=0xFF) | update))
    if isinstance(fleet, str):
        (folder / "host").write_text(fleet)
        fleet = "host"
    done = ucodebench("plan", "--fleet", fleet, "release", "--format", "json", *words, cwd=folder,
                      status=status)
    return json.loads(done.stdout)


def test_plan_reads_a_digest_and_passes_over_an_empty_partial_file(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/a").write_bytes((ROOT / "tests/samples/ucb1-digest.txt").read_bytes())
    (tmp_path / "logs/boot-0002-serial.partial").touch()
    (row,) = plan(tmp_path, tmp_path / "logs")
    assert (row["running"], row["outcome"], row["answer"]) == ("0x2000043", "ready", "go")


@pytest.mark.parametrize("host, update", [
    (cpuinfo(), dict(platforms=0x02)),
    (cpuinfo(revision=0xFFFFFFFF) + "flags\t: fpu hypervisor sse\n", {}),
], ids=["one platform ID of eight", "a guest"])
def test_plan_does_not_guess(tmp_path, host, update):
    (row,) = plan(tmp_path, host, status=1, **update)
    assert (row["outcome"], objections(row)) == ("unknown", ["outcome unknown"])


def test_plan_fails_what_is_not_live_unless_that_is_allowed(tmp_path):
    (row,) = plan(tmp_path, cpuinfo(), status=1, minimum=0x2006B06)
    assert objections(row) == ["live no-go"] and "0x2006b06" in row["reasons"][0]["message"]
    (row,) = plan(tmp_path, cpuinfo(), "--allow", "not-live", minimum=0x2006B06)
    assert (row["answer"], row["allowed"]) == ("go", ["not-live"])


@pytest.mark.parametrize("server, keys, expected", [
    ("0x50654,0,0x2000043", {}, [("web", "0x2000043", "go")]),
    ("0x50654,0,0x2007006", {}, [("web", "0x2000043", "go")]),
    ("0x50654,0,0x2007108", {}, [("web", "0x2000043", "go")]),
    ("0x50654,0,0xffffffff", {}, [("web", "0xffffffff", "unknown"), ("web", "0x2000043", "go")]),
    ("0x50654,0,0xd0003e7", {}, [("web", "0xd0003e7", "unknown"), ("web", "0x2000043", "go")]),
    ("0x50654,0,0x2006e05", {}, [("web", "0x2006e05", "unknown"), ("web", "0x2000043", "go")]),
    ("0x50654,7,0x2000043", {}, [("web", "0x2000043", "unknown"), ("Test", "0x2000043", "go")]),
    ("0x606a6,0,0xd0003e7", {}, [("web", "0xd0003e7", "unknown"), ("Test", "0x2000043", "go")]),
    ("0x50654,0,0x2000043", {"hypervisor": "TCG"},
     [("web", "0x2000043", "unknown"), ("Test", "0x2000043", "go")]),
], ids=["covered", "current", "newer", "a guest's revision", "another CPU's revision",
        "another start", "another platform", "another CPU", "the model"])
def test_coverage(tmp_path, server, keys, expected):
    (tmp_path / "a").write_bytes(
        boot(before="0x2000043", target="0x2007006", machine={"platform": 0} | keys))
    (tmp_path / "fleet").write_text(f"web,{server}\n")
    done = ucodebench("report", "a", "--fleet", "fleet", "--format", "json", cwd=tmp_path,
                      status=len(expected) - 1)
    rows = json.loads(done.stdout)["decisions"]
    assert [(row["type"].split()[0], row["before"], row["answer"]) for row in rows] == expected
    assert objections(rows[0]) == ["coverage unknown"] * (len(expected) - 1)


def several(count=4, ms=10, make=boot, **keys):
    return b"".join(make(ticks=ms * MS + number, **keys) for number in range(count))


def slowed(ratio, target):
    return several(make=lambda **keys: probed({"pause": ratio}, last=target, target=target, **keys))


VIRTUAL, NEW = dict(machine={"hypervisor": "TCG"}), dict(target="0x60")


@pytest.mark.parametrize("old, new, words, expected", [
    (several(), several(**NEW), [], [[]]),
    (slowed(1, "0x5e"), slowed(4, "0x60"), [], [["speed no-go"]]),
    (slowed(1, "0x5e"), slowed(4, "0x60"), ["--max-slowdown", "400%"], [[]]),
    (slowed(1, "0x5e"), several(**NEW), [], [["speed unknown"]]),
    (several(), several(**NEW), ["--max-slowdown", "10%"], [["speed unknown"]]),
    (several(), several(late=LOST, **NEW), ["--allow", "not-live"], [["features no-go"]]),
    (several(10), several(8, **NEW) + several(2, 900, **NEW), [], [["freeze no-go"]]),
    (several(**VIRTUAL), several(**VIRTUAL, **NEW) + several(ms=900, **NEW), [],
     [["freeze unknown"], []]),
    (several() + several(threads=2), several(**NEW), [], [[], ["freeze unknown"]]),
    (several(), several(), [], [["outcome unknown"]]),
    (several(5).replace(b"apic=2", b"#", 1) + several(threads=2),
     several(**NEW) + several(threads=2, **NEW), [], [[], ["outcome unknown"]]),
], ids=["same", "slower", "own limit", "not probed", "limit alone", "lost", "tail", "no partner",
        "a type was dropped", "the same boots", "OLD is damaged"])
def test_compare_has_the_same_checks(tmp_path, old, new, words, expected):
    (tmp_path / "old").write_bytes(old)
    (tmp_path / "new").write_bytes(new)
    done = ucodebench("compare", "old", "new", "--format", "json", *words, cwd=tmp_path,
                      status=any(expected))
    assert [objections(row) for row in json.loads(done.stdout)["decisions"]] == expected


@pytest.mark.parametrize("what, message", [
    ("lost=AVX3", "names no feature"), ("slower=gather-avx", "is it slower=gather-avx2?"),
    ("notlive", "is none of"), ("lost=", "is none of"),
])
@pytest.mark.parametrize("command", [
    "report a", "compare a a", "plan a --this-host", "campaign logs --power-command false",
])
def test_an_allowance_that_names_nothing_is_an_error(tmp_path, command, what, message):
    (tmp_path / "a").write_bytes(boot())
    done = ucodebench(*command.split(), "--allow", what, cwd=tmp_path, status=2)
    assert message in done.stderr and not (tmp_path / "logs").exists()


def test_the_text_leads_with_a_line_for_each_subject(tmp_path):
    logs = [boot(ticks=(20 + n) * MS, machine={"product": f"R{n}"}, late=LOST * (n == 3))
            for n in range(5)]
    (tmp_path / "a").write_bytes(b"".join(logs))
    text = ucodebench("report", "a", "--allow", "lost=HLE", "--allow", "slower=verw", cwd=tmp_path,
                      status=1).stdout
    found = [" ".join(line.split()) for line in text.splitlines()]
    assert found[1] == "R3 0x43 -> 0x5e no-go 23.00 ms (parallel) It removes AVX2."
    assert found[2].startswith("R0 0x43 -> 0x5e go 20.00 ms") and found[7] == "Not checked"
    assert "Allowed\n  lost=HLE\n  slower=verw" in text and len(found) < 31


def test_junit_has_a_case_for_each_subject_and_check(tmp_path):
    (tmp_path / "a.log").write_bytes(boot(ticks=900 * MS))
    (tmp_path / "dead.log").touch()
    ucodebench("report", ".", "--budget", "0.1s", "--max-slowdown", "9%", "-o", "out.xml",
               cwd=tmp_path, status=1)
    root = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert {case.get("name"): case[0].tag for case in root.iter("testcase")} == dict(
        outcome="system-out", features="system-out", live="system-out", freeze="failure",
        speed="error", values="skipped", coverage="skipped", problems="error")
    assert [root.get(name) for name in ("failures", "errors", "skipped")] == ["1", "2", "2"]


def judged(files, **limits):
    with tempfile.TemporaryDirectory() as folder:
        return report_of(study_in(Path(folder), **files), **limits)


GOOD = [probed({"pause": 1}, ticks=MS + number, options=ASKED) for number in range(3)]
LIMITS = st.sampled_from([{}, BUDGET, SLOWDOWN, dict(allowed=["not-live", "lost=AVX2"])])
BAD = st.sampled_from([
    silent(), b"", good(7, late=[("error", {"code": "trap"})]), b"".join(lines()[:3]),
    *(good(8, outcome=outcome) for outcome in ("hung", "ignored", "refused", "not-reached")),
])


@given(LIMITS)
def test_the_campaign_that_the_properties_start_from_passes(limits):
    assert judged(campaign("a", GOOD), **limits).verdict.exit_code == 0


@given(st.integers(0, 2), st.floats(0, 1), st.booleans(), LIMITS)
def test_a_boot_that_is_cut_short_never_passes(which, share, in_campaign, limits):
    logs = [*GOOD]
    logs[which] = logs[which][:int(share * (len(logs[which].rstrip()) - 1))]
    files = campaign("a", logs)
    if not in_campaign:
        del files["a/campaign.json"]
    assert judged(files, **limits).verdict.exit_code == 1


@given(st.sets(st.integers(1, 3), min_size=1), LIMITS)
def test_a_campaign_that_lacks_a_boot_never_passes(numbers, limits):
    files = campaign("a", GOOD)
    for number in numbers:
        del files[f"a/boot-{number:04}-parallel.log"]
    assert [one.answer for one in judged(files, **limits).verdict.decisions] == ["unknown"]


@given(BAD, st.sampled_from(["a/boot-0004-parallel.log", "a/boot-0004-parallel.partial", "b.log"]),
       LIMITS)
def test_a_failed_boot_among_good_ones_never_passes(bad, name, limits):
    assert judged(campaign("a", GOOD) | {name: bad}, **limits).verdict.exit_code == 1


@given(*[st.sampled_from(sorted(CHECKS))] * 2, st.booleans())
def test_another_subjects_logs_never_change_an_answer(mine, theirs, same_machine):
    log, limits, _ = CHECKS[mine]
    old, new = (rb"=0x(..) ", rb"=0x1\1 ") if same_machine else (rb"model=Test", rb"model=Other")
    other = rewritten(CHECKS[theirs][0], old, new)
    (alone,) = judged({"a.log": log}, **limits).rows("decisions")
    together = judged({"a.log": log, "b.log": other}, **limits).rows("decisions")
    assert len(together) == 2 and [objections(alone)] == [
        objections(row) for row in together
        if (row["machine"], row["target"]) == (alone["machine"], alone["target"])]


def test_a_run_that_was_not_reached_on_a_machine_of_unknown_size():
    later = [("result", dict(run=1, kind="none", outcome="not-reached", ticks=0, target="0x60"))]
    rows = decisions_of(boot(outcome="hung", machine={"threads": ""}, late=later))
    assert [objections(row)[0] for row in rows] == ["outcome unknown", "outcome no-go"]
