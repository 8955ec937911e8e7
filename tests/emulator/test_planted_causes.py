"""What `run` can plant in the model shows in the records, where and as large as it was planted."""

import json

import pytest

from emulator import qemu
from support.host_command import ucodebench
from ucbench.model import updates

LOAD = 1_000_000
PARTS = ("stop", "flush", "load", "overlap", "straggler", "siblings", "release")


def run(tmp_path, name, *words):
    ucodebench("run", "--load-ticks", str(LOAD), "--logs", tmp_path / "logs", *words)
    return qemu.finished((tmp_path / f"logs/{name}.log").read_bytes())


def test_a_ramp_shows_contention_within_a_package_and_the_straggler(tmp_path):
    boot = run(tmp_path, "ramp", "--smp", "12,sockets=2", "--modes", "ramp", "--contend", "0.25",
               "--straggler", "3")
    loads = {}
    for cpu in boot.all("cpu"):
        loads.setdefault((cpu["wave"], cpu["package"]), []).append(int(cpu["load"]) / LOAD)
    assert max(boot.all("cpu"), key=lambda cpu: int(cpu["load"])) == boot.all("cpu")[-1]
    loads["3", "1"][-1] -= 2
    for (wave, _), times in loads.items():
        expected = [1.75] * 4 if wave == "3" else [1]
        assert sorted(times) == pytest.approx(expected, abs=0.04)


def report(tmp_path, status=0):
    done = ucodebench("report", tmp_path / "logs", "--format", "json", status=status)
    return json.loads(done.stdout)


@pytest.mark.parametrize("words, in_loads, cause", [
    (["--contend", "0"], 1.01, []), (["--contend", "0.016"], 1.28, ["overlap"]),
    (["--straggler", "1.5"], 1.51, ["straggler"]),
], ids=["nothing", "contention", "a straggler"])
def test_on_72_threads_a_ramp_estimates_the_freezes_and_the_cause_is_found(
    tmp_path, words, in_loads, cause
):
    ucodebench("run", "--modes", "ramp,serial,parallel", "--logs", tmp_path / "logs", *words)
    found = report(tmp_path)
    (decision,), excess = found["decisions"], {row["mode"]: row for row in found["excess"]}
    for mode in ("serial", "parallel"):
        assert decision[f"{mode}_estimate"] == pytest.approx(excess[mode]["freeze"], rel=0.005)
    row = excess["parallel"]
    assert row["in_loads"] == pytest.approx(in_loads, abs=0.01)
    assert [part for part in PARTS if row[part] > row["load"] / 50] == ["load", *cause]
    assert decision["stragglers"] == [dict(package=1, core=17, boots=3)] * ("straggler" in cause)


@pytest.mark.parametrize("options", [
    "state=spin flush=on cache=dirty", "state=idle nmi=on", "state=guest",
])
def test_the_parts_add_up_in_every_mode_and_state(tmp_path, options):
    run(tmp_path, "ramp", "--smp", "8,sockets=2", "--cpu", "0xa00f11", "--options", options,
        "--modes", "ramp,serial,parallel,lead,package")
    rows = report(tmp_path)["excess"]
    assert len(rows) == 5
    for row in rows:
        assert sum(row[part] for part in PARTS) == pytest.approx(row["freeze"])
        assert row["stop"] > 0 and row["release"] > 0
        assert (row["turns"] > row["load"] / 2) == (row["mode"] != "parallel")


def test_history_names_the_real_revision_that_did_the_harm(tmp_path, corpus):
    files = [corpus / f"microcode/intel/06-55-04_rev02000{low}" for low in ("05e", "04d", "05a")]
    run(tmp_path, "parallel", "--smp", "4,threads=2", "--modes", "parallel", "--ucode", *files,
        "--options", "revision=each steps=costs,load,costs", "--lose", "RDRAND",
        "--slow", "gather-avx2", "--since", "0x200005a")
    assert [(row["revision"], row["lost"], row["slower"]) for row in report(tmp_path, 1)["history"]
            ] == [("0x200004d", [], []), ("0x200005a", ["RDRAND"], ["gather-avx2"]),
                  ("0x200005e", [], [])]


def test_a_feature_is_lost_at_the_rung_that_is_named(tmp_path):
    (tmp_path / "three").write_bytes(b"".join(
        updates.intel(0x50654, revision) for revision in (0x200005E, 0x200004D, 0x200005A)))
    boot = run(tmp_path, "xen", "--smp", "2", "--ucode", tmp_path / "three", "--options",
               "revision=each like=xen", "--lose", "RDRAND", "--since", "0x200005a")
    assert boot.values("result", "target") == ["0x200004d", "0x200005a", "0x200005e"]
    assert boot.values("result", "mode") == ["lead"] * 3
    assert (boot.one("change")["run"], boot.one("change")["name"]) == ("1", "RDRAND")


@pytest.mark.parametrize("words, cause", [
    (["--modes", "ramp,ramp"], "each at most once"),
    (["--modes", "inspect"], "no comma list of serial"),
    (["--contend", "1.5"], "not from 0 to 1"),
    (["--contend", "nan"], "not from 0 to 1"),
    (["--straggler", "0.5"], "not from 1 to 100"),
    (["--since", "newest"], "no hexadecimal revision"),
    (["--since", "0x200005a"], "need --lose, --slow"),
    (["--l1tf", "--contend", "0.1"], "takes none of"),
])
def test_wrong_usage(words, cause):
    assert cause in ucodebench("run", *words, status=2).stderr
