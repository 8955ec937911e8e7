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


def search(model, folder, optimisation):
    (folder / "model.pml").write_text(model)
    for command in (
        ["spin", f"-DCPUS={CPUS}", "-a", "model.pml"],
        # Partial-order reduction is not valid with the `provided` clause that freezes a CPU.
        ["gcc", optimisation, "-w", "-DSAFETY", "-DNOREDUCE", "-DMEMLIM=8000", "pan.c", "-opan"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    # A hung CPU never reaches its end, so the model judges end states itself.
    return subprocess.run(["./pan", "-E", "-n", "-w22"], cwd=folder, text=True,
                          stdout=subprocess.PIPE).stdout


def test_every_property_holds(tmp_path):
    output = search(MODEL, tmp_path, "-O1")
    assert "errors: 0" in output, output
    assert not re.search("not completed|too small|out of memory|MEMLIM", output), output
    print(f"\n{CPUS} CPUs:", re.search(r"\S+ states, stored", output)[0])


FAULTS = {
    "a sibling does not wait": (
        "predecessor[i] = i - 1", "predecessor[i] = NO_ONE",
        "siblings_load_apart|width_is_respected"),
    "a core follows a primary, not its sibling": (
        "last_thread_of_rank[rank] = i\n",
        "last_thread_of_rank[rank] = i - (has_sibling(i) && i % 2)\n",
        "width_is_respected|leader_goes_alone"),
    "a group is never signalled": (
        "signal[1] = value", "skip", "no_deadlock|blame_is_right"),
    "the claim is not atomic": (
        "atomic { claimant == NO_ONE -> claimant = me }", "claimant == NO_ONE -> claimant = me;",
        "exactly_one_reports"),
    "only the boot CPU keeps watch": (
        ":: quiet_looks >= patience(me)", ":: me == BOOT && quiet_looks >= patience(me)",
        "exactly_one_reports"),
    "a CPU that hangs in a wait is taken to be waiting": (
        " || signal[awaited[cpu]] >= awaited_value[cpu]", "", "blame_is_right"),
    "a trap is reported once nobody is seen loading": (
        "parked[cpu] || is_idle(cpu)", "!loading[cpu]", "loads_have_ended"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found(name, tmp_path):
    right, wrong, violated = FAULTS[name]
    assert MODEL.count(right) == 1
    output = search(MODEL.replace(right, wrong), tmp_path, "-O0")
    found = re.search(f"assertion violated ({violated})", output)
    assert found, output
    print(f"\n{name}: {found[0]}")
