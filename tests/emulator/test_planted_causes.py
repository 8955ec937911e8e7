"""What `run` can plant in the model shows in the records, where and as large as it was planted."""

import pytest

from emulator import qemu
from support.host_command import ucodebench
from ucbench.model import updates

LOAD = 1_000_000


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
        expected = [1, 1.25, 1.5, 1.75] if wave == "3" else [1]
        assert sorted(times) == pytest.approx(expected, abs=0.04)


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
    (["--since", "0x200005a"], "needs one of them"),
    (["--l1tf", "--contend", "0.1"], "takes none of"),
])
def test_wrong_usage(words, cause):
    assert cause in ucodebench("run", *words, status=2).stderr
