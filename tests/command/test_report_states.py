"""`state=` in `report`, `compare` and a campaign's check, on generated logs."""

import csv
import io
import json
import re

import pytest
from support.boot_logs import MS, boot
from support.host_command import ucodebench
from ucbench.lab import recorder


def idle(mode="parallel", ticks=12 * MS):
    result = dict(state="idle", sleep="mwait-0x20", mhz=2400, floor=MS)
    return boot(mode, ticks, result=result, cpu=lambda apic: {"wake": apic * MS // 4})


def guest(ticks=14 * MS, verified="yes", **keywords):
    return boot(ticks=ticks, result=dict(state="guest", verified=verified), **keywords,
                cpu=lambda apic: {"wake": apic * MS, "stolen": (20 - apic) * MS} if apic else {})


LOG = b"".join([guest(), idle("serial", 48 * MS), idle(), boot("serial", 30 * MS), boot(),
                boot(ticks=11 * MS, result={"state": "spin"})])


@pytest.fixture
def report(tmp_path):
    def run(log, form, *words, status=0):
        (tmp_path / "a.log").write_bytes(log)
        text = ucodebench("report", tmp_path, "--format", form, *words, status=status).stdout
        return json.loads(text) if form in ("json", "trace") else text
    return run


def test_states_are_never_pooled_and_an_old_log_is_spin(report):
    found = report(LOG, "json")
    assert [(row["mode"], row["state"], row["boots"]) for row in found["groups"]] == [
        ("serial", "spin", 1), ("serial", "idle", 1),
        ("parallel", "spin", 2), ("parallel", "idle", 1), ("parallel", "guest", 1),
    ]
    assert [(row["settings"], row["speedup"]) for row in found["speedups"]] == [
        ("", pytest.approx(30 / 10.5)), ("state=idle", 4)]


def test_the_figures_of_a_state(report):
    names = ("sleep", "floor", "wake", "stolen", "mhz", "verified")
    *_, asleep, busy = report(LOG, "json")["states"]
    assert [asleep[name] for name in names] == ["mwait-0x20", 1000, 750, None, 2400, None]
    assert [busy[name] for name in names] == [None, None, 3000, 19_000, None, True]
    *_, busy = csv.DictReader(io.StringIO(report(LOG, "csv", "--table", "states")))
    assert (busy["stolen"], busy["verified"]) == ("19000.0", "yes")


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_a_modes_states_are_side_by_side(report, form):
    words = " ".join(re.sub(r"<[^>]*>|\|", " ", report(LOG, form, "--tables")).split())
    assert ("parallel idle (mwait-0x20) 12.00 ms 1.000 ms 750.0 us - 2400 - "
            "guest 14.00 ms - 3.000 ms 19.00 ms - yes") in words


def test_one_wrong_guest_is_not_hidden_by_good_boots(report):
    wrong = guest(15 * MS, "no", late=[("error", {"code": "guest-work", "message": "wrong"})])
    (row,) = report(guest() + wrong + guest(16 * MS), "json", status=1)["states"]
    assert row["verified"] is False


def test_a_trace_starts_each_cpu_at_its_wake(report):
    events = report(guest() + idle(), "trace")["traceEvents"]
    gathers = [event for event in events if event["name"] == "gather"]
    assert [event["ts"] for event in gathers] == [0, 250, 500, 750, 0, 1000, 2000, 3000]
    assert gathers[-1]["args"] == {"stolen_us": 17_000}
    assert [event["args"]["labels"] for event in events if event["name"] == "process_labels"] == [
        "sleep=mwait-0x20,mhz=2400", "verified=yes"]


def test_compare_does_not_set_one_state_against_another(tmp_path):
    (tmp_path / "old").write_bytes(b"".join(idle(ticks=ms * MS) for ms in (20, 21, 22)))
    (tmp_path / "new").write_bytes(b"".join(boot(ticks=ms * MS) for ms in (10, 11, 12)))
    done = ucodebench("compare", "old", "new", "--format", "json", cwd=tmp_path, status=1)
    assert [(row["state"], row["verdict"]) for row in json.loads(done.stdout)["comparisons"]] == [
        ("spin", "not in OLD"), ("idle", "missing from NEW")]


def test_a_boot_with_nothing_to_load_still_ran_what_was_asked(tmp_path):
    """No window opens, so its result shows none of the settings."""
    log, asked = tmp_path / "a.log", dict(mode="parallel", state="idle", flush="on")
    current = dict(kind="none", outcome="current", result={"state": "spin"})
    log.write_bytes(boot(options="mode=parallel state=idle flush=on", **current))
    assert not recorder.judge(log, asked).problems
    log.write_bytes(boot(options="mode=parallel flush=on", **current))
    assert "did not run with state=idle" in recorder.judge(log, asked).problems[0]
