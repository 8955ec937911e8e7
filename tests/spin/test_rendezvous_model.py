"""Spin searches every interleaving of the model, and must find each fault planted in it."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

MODEL = Path(__file__).with_name("rendezvous.pml").read_text()
CPUS = os.environ.get("MODEL_CPUS", "4")

pytestmark = pytest.mark.skipif(not shutil.which("spin"), reason="spin is not installed")


def search(model, folder, optimisation, away=False):
    (folder / "model.pml").write_text(model)
    for command in (
        ["spin", f"-DCPUS={CPUS}", f"-DAWAY={away:d}", "-a", "model.pml"],
        # Partial-order reduction is not valid with the `provided` clause that freezes a CPU.
        ["gcc", optimisation, "-w", "-DSAFETY", "-DNOREDUCE", "-DMEMLIM=8000", "pan.c", "-opan"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    # A hung CPU never reaches its end, so the model judges end states itself.
    return subprocess.run(["./pan", "-E", "-n", "-w22"], cwd=folder, text=True,
                          stdout=subprocess.PIPE).stdout


@pytest.mark.parametrize("away", [False, True], ids=["spin", "idle-or-guest"])
def test_every_property_holds(tmp_path, away):
    output = search(MODEL, tmp_path, "-O1", away)
    assert "errors: 0" in output, output
    assert not re.search("not completed|too small|out of memory|MEMLIM", output), output
    print(f"\n{CPUS} CPUs:", re.search(r"\S+ states, stored", output)[0])


FAULTS = {
    "a sibling does not wait": (
        "predecessor[i] = i - 1", "predecessor[i] = NONE",
        "siblings_load_apart|width_is_respected"),
    "a core follows a primary, not its sibling": (
        "last_thread_of_rank[rank] = i\n",
        "last_thread_of_rank[rank] = i - (has_sibling(i) && i % 2)\n",
        "width_is_respected|leader_goes_alone"),
    "a wave follows only one core of the last": (
        "= peer[predecessor[me]]", "= NONE", "waves_go_in_turn"),
    "a group is never signalled": (
        "signal[1] = value", "skip", "no_deadlock|right_cpu_is_named"),
    "the claim is not atomic": (
        "atomic { claimant == NONE -> claimant = me }", "claimant == NONE -> claimant = me;",
        "exactly_one_reports"),
    "only the boot CPU looks for hangs": (
        ":: quiet_checks >= check_limit(me)", ":: me == BOOT && quiet_checks >= check_limit(me)",
        "exactly_one_reports"),
    "a CPU that hangs in a wait is taken to be waiting": (
        " || signal[awaited[cpu]] >= awaited_value[cpu]", "", "right_cpu_is_named"),
    "a trap is reported once nobody is seen loading": (
        "parked[cpu] || awaits_ipi[cpu] || is_idle(cpu)", "!loading[cpu]", "loads_have_ended"),
}

AWAY_FAULTS = {
    "the IPIs are sent before the order is given": (
        "barrier_signal(READY); interrupt_aps()", "interrupt_aps(); barrier_signal(READY)",
        "no_deadlock|right_cpu_is_named|exactly_one_reports"),
    "a load does not wait for its sibling to wake": (
        "    wait_for_all(GATHERED);\n", "", "siblings_are_back"),
    "a guest resumes before every load has ended": (
        "    wait_for_all(FINISHED);\n", "    resume_guest();\n    wait_for_all(FINISHED);\n",
        "siblings_are_back"),
}


@pytest.mark.parametrize("name", [*FAULTS, *AWAY_FAULTS])
def test_a_planted_fault_is_found(name, tmp_path):
    right, wrong, violated = (FAULTS | AWAY_FAULTS)[name]
    assert MODEL.count(right) == 1
    output = search(MODEL.replace(right, wrong), tmp_path, "-O0", name in AWAY_FAULTS)
    found = re.search(f"assertion violated ({violated})", output)
    assert found, output
    print(f"\n{name}: {found[0]}")
