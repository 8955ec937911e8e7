"""The short log in the screen's QR code, as input for `report` and `compare`."""

import json

import pytest
from support.boot_logs import MS, boot, digest_of, lines
from support.host_command import ucodebench
from support.studies import decisions_of, study_in as study
from ucbench.log import records, splitter


def decide(log):
    (row,) = decisions_of(log)
    return row


def freezes(found):
    return {f"{one.key.before} -> {one.key.target}": one.times for one in found.groups}


REVISIONS = {"before": "0x43", "target": "0x5e"}
LOG = boot(ticks=[10 * MS, 30 * MS, 20 * MS], result=REVISIONS)
DIGEST = digest_of(LOG)
CUT = digest_of(LOG, lambda record: record.type == "result" and record.fields["run"] != "1")
SCANS = {
    "zbarimg": b"QR-Code:" + DIGEST + b"\n",
    "no line ends": b"QR-Code:" + DIGEST.replace(b"\r\n", b""),
    "spaces for line ends": DIGEST.replace(b"\r\n", b" "),
    "scanned twice": DIGEST * 2,
}


@pytest.mark.parametrize("scan", SCANS)
def test_a_digest_gives_the_freezes_of_its_log(tmp_path, scan):
    found = study(tmp_path, a=SCANS[scan])
    assert (found.boots, found.problems) == (1, [])
    assert freezes(found) == {"0x43 -> 0x5e": [10_000, 30_000, 20_000]}


@pytest.mark.parametrize("files", [
    dict(a=CUT, b=LOG), dict(a=LOG, b=CUT), dict(a=CUT + LOG), dict(a=LOG + CUT),
    dict(a=CUT[:-90], b=LOG), dict(a=CUT, b=CUT, c=LOG),
])
def test_the_full_log_wins(tmp_path, files):
    found = study(tmp_path, **files)
    assert (found.boots, found.problems, found.cut_digests) == (1, [], [])
    assert freezes(found) == {"0x43 -> 0x5e": [10_000, 30_000, 20_000]}
    assert found.notices and all("has a digest of a boot in" in text for text in found.notices)


def test_a_digest_does_not_rescue_a_log_that_was_cut(tmp_path):
    found = study(tmp_path, a=DIGEST, b=LOG[:1500])
    assert (found.boots, found.failures) == (1, 1)


@pytest.mark.parametrize("other", [
    boot(result={"ticks": 11 * MS}), boot(late=[("error", {"message": "long..."})]),
], ids=["another time", "another verdict"])
def test_a_mark_alone_does_not_make_a_digest_a_copy(tmp_path, other):
    assert study(tmp_path, a=digest_of(other), b=b"".join(lines())).boots == 2


def test_report_says_what_was_left_out_and_holds_the_worst_freeze_to_the_budget(tmp_path):
    (tmp_path / "a").write_bytes(CUT)
    text = ucodebench("report", "a", "--budget", "25ms", cwd=tmp_path, status=1).stdout
    assert "had no room for these records: 2 result" in " ".join(text.split())
    assert "30.00 ms, over the budget" in " ".join(text.split())


def probed(**verdicts):
    impacts = [("impact", {"from": 0, "step": 2, "name": name, "verdict": verdict, "ratio": ratio,
                           "noise": 0.01}) for name, (ratio, verdict) in verdicts.items()]
    return boot(result=REVISIONS, early=[("running", dict(step=0, revision="0x43"))],
                late=[("running", dict(step=2, revision="0x5e")), *impacts])


def test_only_a_digest_with_every_probe_meets_a_slowdown_limit(tmp_path):
    log = probed(verw=(1.2, "slower"), ibpb=(1.4, "unsure"))
    (tmp_path / "whole").write_bytes(digest_of(log))
    (tmp_path / "cut").write_bytes(digest_of(log, lambda record: "=unsure" in record.body))
    ucodebench("report", "whole", "--max-slowdown", "50%", cwd=tmp_path)
    done = ucodebench("report", "cut", "--max-slowdown", "30%", "--format", "json", cwd=tmp_path,
                      status=1)
    [problem] = json.loads(done.stdout)["slowdown_problems"]
    assert "lacks some probes" in problem


def test_a_run_finds_its_update_under_a_run_that_was_left_out():
    row = decide(CUT)
    assert (row["outcome"], row["live"], row["sha256"]) == ("updated", "yes", ["ab" * 32])


def test_a_slower_probe_needs_no_cost_records():
    assert decide(digest_of(probed(verw=(1.2, "slower"))))["slower"] == ["verw"]


def test_a_decision_claims_nothing_about_what_was_left_out():
    log = boot(result=REVISIONS, early=[("update", dict(run=0, revision="0x7", live="no"))],
               late=[("change", dict(run=0, name="hle", change="lost"))])
    row = decide(digest_of(log, lambda r: r.type == "change" or "live=no" in r.body))
    assert (row["live"], row["feature_boots"], row["answer"]) == ("unknown", 0, "unknown")


def test_mixed_revisions_get_a_warning(tmp_path):
    [warning] = study(tmp_path, a=digest_of(LOG, mixed="yes")).notices
    assert "only the boot CPU's revision" in warning
    assert "all 4 threads" not in decide(digest_of(LOG, mixed="yes"))["text"]
    assert "all 4 threads" in decide(DIGEST)["text"]


def test_compare_refuses_a_digest_of_only_the_longest_runs(tmp_path):
    (tmp_path / "old").write_bytes(CUT + b"".join(boot(ticks=30 * MS + n) for n in range(4)))
    (tmp_path / "new").write_bytes(b"".join(boot(ticks=20 * MS + n) for n in range(5)))
    done = ucodebench("compare", "old", "new", cwd=tmp_path, status=1)
    assert "only the longest runs" in done.stdout


def test_plot_says_why_a_digest_has_no_timeline(tmp_path):
    (tmp_path / "scan.txt").write_bytes(DIGEST)
    done = ucodebench("plot", tmp_path / "scan.txt", "-o", tmp_path / "out.svg", status=1)
    assert "each CPU" in done.stderr and "digest" in done.stderr


def test_a_cut_ladder_names_each_rung_and_passes_none_that_it_lacks():
    """The results of all but run 1 are left out, as is the warning about 0x48."""
    update = dict(signature="0x50654", size=2048, sha256="ab" * 32)
    (full,) = splitter.parse(LOG)
    kept = [
        ("begin", full.first("begin") | {"digest": "yes"}), ("clock", full.first("clock")),
        ("machine", full.first("machine")), ("ladder", dict(revisions="0x48,0x50,0x58,0x5e")),
        ("result", full.all("result")[1] | dict(before="0x50", target="0x58")),
        ("update", update | dict(run=2, revision="0x5e", live="no")),
        ("omitted", dict(result=2, update=2, warning=1)),
        ("end", dict(verdict="pass", records=7, start="0x43",
                     rungs="passed-over,updated,updated,updated")),
    ]
    digest = b"".join(records.encode(seq, name, keys | {"boot": full.records[0].mark})
                      for seq, (name, keys) in enumerate(kept))
    assert sorted((row["before"], row["target"], row["outcome"], row["answer"])
                  for row in decisions_of(digest)) == [
        ("0x43", "0x48", "refused", "no-go"), ("0x43", "0x50", "updated", "unknown"),
        ("0x50", "0x58", "updated", "unknown"), ("0x58", "0x5e", "updated", "no-go")]
