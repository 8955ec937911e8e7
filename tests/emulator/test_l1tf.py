"""The VMX guest in Bochs, at its default sizes.

Workloads are sized in time, so the emulated clock rate decides how long a boot takes.
"""

import itertools
import json
import subprocess
import sys

import pytest

from emulator import bochs
from ucbench import paths
from ucbench.model.driver import read_symbols

POLICIES = ["none", "flush", "gang", "gang-flush", "smt-off", "adaptive"]
RATES = [1000, 3000, 10000, 30000, 100000, 300000, 1000000]
NAMED = ["compute", "pio", "timer", "burst"]
FAST_ENOUGH_FOR_THE_WHOLE_SWEEP = 13_000_000
SLOW = 1_000_000


def pairs_of(run, step):
    """Records by workload, or rate, and policy, with their numbers as numbers."""
    records = [
        {key: int(value) if value.isdigit() else value for key, value in record.items()}
        for record in run.boot.all("l1tf") if record["step"] == str(step)
    ]
    pairs = {(one.get("rate", one["workload"]), one["policy"]): one for one in records}
    assert len(pairs) == len(records)
    return pairs


def skipped(run):
    return {record["name"] for record in run.boot.all("skip")}


def check_exits_and_work(pairs, steps_per_second):
    for (workload, _), pair in pairs.items():
        assert pair["verified"] == "yes" and pair["work"] == pairs[workload, "none"]["work"]
        guest_seconds = pair["work"] / steps_per_second
        if workload == "pio":
            assert pair["exits"] == pair["work"] == 2000
        elif workload == "burst":
            assert pair["exits"] == 2 * (3 * 4 + 2 * 250)
        elif workload == "timer":
            assert pair["exits"] == pytest.approx(guest_seconds / 25e-6, rel=0.05)
        else:
            rate = 250 if workload == "compute" else workload
            assert pair["exits"] == pytest.approx(guest_seconds * rate, rel=0.01)


def check_policies(pairs):
    built_by_clang = "clang" in paths.built_file("compiler").read_text()
    for (_, policy), pair in pairs.items():
        if policy not in ("none", "flush"):
            assert pair["overlap"] == 0, pair
        elif not built_by_clang or pair["work"] > 10 * pair["exits"]:
            # With clang's code and few steps between exits, Bochs's threads never overlap.
            assert pair["overlap"] > 0, pair
        if policy.startswith("gang"):
            # One pause serves two exits only if they come together.
            assert pair["exits"] / 2 <= pair["pauses"] <= pair["exits"] + pair["strays"]
        elif policy != "adaptive":
            assert pair["pauses"] == 0
        entries = {"flush": pair["exits"] + pair["strays"], "gang-flush": 2 * pair["pauses"]}
        assert pair["flushes"] == entries.get(policy, 0)


def check_adaptive(pairs, crossover):
    for rate in RATES:
        smt_off_wins = pairs[rate, "smt-off"]["ticks"] < pairs[rate, "gang"]["ticks"]
        assert smt_off_wins == (rate > crossover)
        assert pairs[rate, "adaptive"]["to_smt_off"] == smt_off_wins
    burst = pairs["burst", "adaptive"]
    assert burst["to_smt_off"] >= 2 and burst["to_gang"] >= 2


def check_adaptive_is_near_the_best_policy(pairs):
    """Bochs's ticks are instructions, so these ratios do not depend on the host."""
    oracle = pairs[1000, "gang"]["ticks"] + pairs["pio", "smt-off"]["ticks"] / 2
    assert pairs["burst", "adaptive"]["ticks"] / oracle <= 1.15
    # Some compilers' code has the threads exit together. Bursts then cost gang little.
    gang = pairs["pio", "gang"]
    bursts_cost_gang = gang["pauses"] > 0.75 * gang["exits"]
    for workload in NAMED + RATES:
        best = min(pairs[workload, policy]["ticks"] for policy in ("gang", "smt-off"))
        limit = 0.95 if workload == "burst" and bursts_cost_gang else 1.05
        assert pairs[workload, "adaptive"]["ticks"] / best <= limit, workload


def check_report(run, pairs):
    command = [sys.executable, paths.source_file("tools/ucodebench"), "report", run.serial]
    output = run.serial.with_name("report.json")
    subprocess.run([*command, "-o", output], check=True, capture_output=True)
    rows = json.loads(output.read_text())["l1tf"]
    assert len(rows) == len(pairs)
    for row in rows:
        workload = row["rate"] or row["workload"]
        slowdown = pairs[workload, row["policy"]]["ticks"] / pairs[workload, "none"]["ticks"]
        assert row["slowdown"] == pytest.approx(slowdown, abs=0.01)


@pytest.mark.parametrize(
    "model, flush, affected", [("tigerlake", "msr", False), ("corei7_skylake_x", "software", True)]
)
def test_every_workload_runs_under_every_policy(tmp_path, model, flush, affected):
    run = bochs.boot(tmp_path, "steps=costs,l1tf", model=model, ips=FAST_ENOUGH_FOR_THE_WHOLE_SWEEP)
    assert run.boot.passed and not run.boot.damage, run.text
    guest, pairs = run.boot.first("guest"), pairs_of(run, 1)
    assert set(pairs) == set(itertools.product(NAMED + RATES, POLICIES))
    assert guest["flush"] == flush and f"flush-{flush}" in {c["name"] for c in run.boot.all("cost")}
    assert ("does not need these mitigations" in run.text) != affected
    assert {"ipc", "l1d-misses"} <= skipped(run) and "has no performance counters" in run.text

    crossover = int(run.boot.first("crossover")["rate"])
    assert f"smt-off overtakes gang at {crossover} exits a second" in run.text
    check_exits_and_work(pairs, int(guest["steps_per_second"]))
    check_policies(pairs)
    check_adaptive(pairs, crossover)
    check_adaptive_is_near_the_best_policy(pairs)
    check_report(run, pairs)


def test_later_steps_work_after_the_guest_on_another_core(tmp_path):
    # Sorting a series of samples takes 120 ms at this clock rate, with no heartbeat.
    run = bochs.boot(tmp_path, "steps=l1tf,load,costs,l1tf apic=x2apic timeout=200",
                     model="tigerlake", count="1:2:2", ips=SLOW)
    assert run.boot.passed, run.text
    assert {(core["apic"], core["sibling"]) for core in run.boot.all("core")} == {("3", "2")}
    assert run.boot.first("result")["outcome"] == "done" and run.boot.all("cost")
    assert set(pairs_of(run, 0)) == set(pairs_of(run, 3)) >= {("pio", "adaptive")}
    assert "sweep-top" in skipped(run)


def test_an_old_cpu_without_smt_or_timer_runs_what_it_can(tmp_path):
    run = bochs.boot(tmp_path, "steps=l1tf", model="core2_penryn_t9600", count="1:1:1", ips=SLOW,
                     ignore_bad_msrs=False)
    assert run.boot.passed, run.text
    assert skipped(run) >= {"timer", *POLICIES[2:]} and not run.boot.all("crossover")
    pairs = pairs_of(run, 0)
    assert {policy for _, policy in pairs} == {"none", "flush"}
    check_exits_and_work(pairs, int(run.boot.first("guest")["steps_per_second"]))


def with_guest_changed(old, new):
    """A copy of the image in which one instruction of the guest is another."""
    symbols = read_symbols(paths.built_file("ucodebench.elf"))
    image = bytearray(paths.built_file("ucodebench.bin").read_bytes())
    start, end = (symbols[name] - symbols["LINK_ADDRESS"]
                  for name in ("guest_code_work", "guest_code_idle"))
    offset = image.index(bytes.fromhex(old), start, end)
    image[offset:offset + len(bytes.fromhex(new))] = bytes.fromhex(new)
    return {"ucodebench.bin": bytes(image)}


@pytest.mark.parametrize("old, new, code", [
    pytest.param("49c1c007", "49c1c008", "guest-work", id="wrong-sum"),  # rol r8, 7
    pytest.param("edeb", "0f0b", "guest", id="exception"),  # in eax, dx; jmp
    pytest.param("edeb", "ebfe", "hung", id="endless-loop"),
])
def test_a_broken_guest_ends_in_a_failed_log(tmp_path, old, new, code):
    run = bochs.boot(tmp_path, "steps=l1tf timeout=1000", files=with_guest_changed(old, new),
                     ips=SLOW)
    assert not run.boot.passed and not run.boot.damage
    assert [one["verified"] for one in run.boot.all("l1tf")] == ["no"] * (code == "guest-work")
    assert {error["code"] for error in run.boot.all("error")} == {code}
