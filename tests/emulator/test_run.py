"""`ucodebench run` on the user's case, the options in --help, and the README's QEMU command."""

import re
import shlex
import subprocess

import pytest

from emulator import bochs, qemu
from support.host_command import ROOT, ucodebench
from ucbench import library
from ucbench.log import splitter
from ucbench.model import updates

SMALL = ["--smp", "4,threads=2", "--load-ticks", "500000"]


def test_options_and_an_amd_cpu_reach_both_boots(tmp_path):
    output = ucodebench("run", *SMALL, "--cpu", "0xa00f11", "--options", "state=guest nmi=on",
                        "--logs", tmp_path).stdout
    for words in ("signature 0xa00f11", "as --cpu says", "starting revision is invented", "1 GHz",
                  "stolen from a guest"):
        assert words in output
    assert "published" not in output
    for mode in ("serial", "parallel"):
        result = splitter.parse((tmp_path / f"{mode}.log").read_bytes())[0].first("result")
        found = [result[key] for key in ("mode", "state", "nmi", "writes")]
        assert found == [mode, "guest", "on", "4"]


@pytest.mark.parametrize("cpu", ["0x50654", "0xa00f11"])
def test_invented_effects_leave_the_freeze_as_it_is(tmp_path, cpu):
    """A model that stops QEMU would add to it, and more on a busy host."""
    for name, effects in {"plain": [], "lost": ["--lose", "RDRAND"]}.items():
        ucodebench("run", *SMALL, "--cpu", cpu, "--logs", tmp_path / name, *effects)
    for mode in ("serial", "parallel"):
        plain, lost = (next(splitter.read(tmp_path / f"{name}/{mode}.log"))
                       for name in ("plain", "lost"))
        assert [one["name"] for one in lost.all("change")] == ["RDRAND"] and not plain.all("change")
        assert int(lost.first("result")["ticks"]) == pytest.approx(
            int(plain.first("result")["ticks"]), rel=0.01)


def test_the_cpu_picks_among_the_files(tmp_path):
    (tmp_path / "both").write_bytes(qemu.UPDATE + updates.intel(0x306F2, 0x49, platforms=0x04))
    output = ucodebench("run", *SMALL, "--ucode", tmp_path, "--cpu", "06-3f-02").stdout
    assert "signature 0x306f2, platform ID 2" in output and "0x48 to 0x49" in output
    refusal = ucodebench("run", "--ucode", tmp_path, "--cpu", "0x806f8", status=2).stderr
    assert "no update for --cpu 0x806f8" in refusal


def test_the_2019_shape_has_the_published_ticks_beside_its_own():
    output = ucodebench("run").stdout
    assert re.search(r"published, real server, 2019 +842,898,034 +29,889,604", output)
    assert re.search(r"\n  in loads +36\.0\d\d +1\.0[01]\d\n", output)


@pytest.mark.parametrize("words, cause", [
    (["--options", "mode=lead"], "cannot have mode="),
    (["--options", "then=halt"], "cannot have then="),
    (["--options", "flush=yes"], "flush= takes off, on"),
    (["--options", "steps=costs"], "keep `load`"),
    (["--cpu", "skylake"], "skylake"),
    (["--cpu", "0x600f20"], "name one with --ucode"),
    (["--l1tf", "--smp", "4"], "takes none of"),
    (["--slow", "gather-avx2"], "only with --options steps=costs,load,costs"),
    (["--lose", "MMX"], "choose from"),
])
def test_wrong_usage(words, cause):
    assert cause in ucodebench("run", *words, status=2).stderr


def test_l1tf_prints_its_table(tmp_path):
    bochs.require()
    output = ucodebench("run", "--l1tf", "--logs", tmp_path).stdout
    assert output.startswith("EMULATED: Bochs")
    assert re.search(r"workload +exits/s +none +flush +gang", output)
    assert "smt-off overtakes gang" in output and "UCB1" not in output
    assert splitter.parse((tmp_path / "l1tf.log").read_bytes())[0].all("crossover")


def test_help_and_the_manual_list_every_kernel_option():
    output, manual = ucodebench("--help").stdout, (ROOT / "docs/options.md").read_text()
    names = [name for name, _, _ in library.list_options()]
    assert {"mode", "state", "then"} <= set(names)
    for name in names:
        assert f"\n  {name}=" in output and f"| `{name}=" in manual
    assert "halt, reboot, warm-reboot" in output


def test_the_readmes_qemu_command_chooses_the_update(tmp_path):
    text = (ROOT / "README.md").read_text().replace("\\\n", "")
    (line,) = [one for one in text.splitlines() if one.startswith("qemu-system")]
    command = shlex.split(line, comments=True)
    (tmp_path / "build").symlink_to(ROOT / "build")
    update = tmp_path / command[command.index("-initrd") + 1].lstrip("/")
    update.parent.mkdir(parents=True, exist_ok=True)
    update.write_bytes(qemu.UPDATE)
    command[command.index("-initrd") + 1] = update
    done = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True,
                          timeout=300)
    assert qemu.finished(done.stdout).one("update")["revision"] == "0x200005e"
