"""Serial and parallel loads by the shipped image, on the model and in plain QEMU."""

import hashlib

import pytest

from emulator import qemu
from support.host_command import ucodebench
from ucbench.log import splitter
from ucbench.model import updates
from ucbench.model.processor import Processor

SERVER = "72,sockets=2,threads=2"
LOAD_TICKS = 23_400_000


@pytest.fixture(params=["generated", "corpus"])
def update(request):
    if request.param == "generated":
        return qemu.UPDATE
    return (request.getfixturevalue("corpus") / "microcode/intel/06-55-04_rev0200005e").read_bytes()


@pytest.mark.parametrize("mode, at_once, loads_long", [("serial", 1, 36), ("parallel", 36, 1)])
def test_the_2019_server(update, mode, at_once, loads_long):
    model = Processor(load_ticks=LOAD_TICKS)
    run = qemu.boot(f"mode={mode}", [update], model, form=qemu.RESIDENT, smp=SERVER)

    assert sorted(load.cpu for load in model.loads) == list(range(0, 72, 2))
    assert all(load.data == update and load.address % 16 == 0 for load in model.loads)
    assert model.peak_concurrency == at_once
    assert run.values("cpu", "after") == ["0x200005e"] * 72
    assert set(run.values("cpu", "outcome")) == {"updated"}
    assert run.one("update")["sha256"] == hashlib.sha256(update).hexdigest()

    # Under -icount a tick is guest instructions, so this does not depend on the host's speed.
    result = run.one("result")
    assert 1 <= int(result["ticks"]) / (loads_long * LOAD_TICKS) <= 1.02
    assert (result["kind"], result["writes"]) == ("upgrade", "36")
    assert 0 < int(result["floor"]) < LOAD_TICKS / 100
    for cpu in run.all("cpu"):
        assert sum(int(cpu[phase]) for phase in qemu.PHASES) <= int(result["ticks"])
        assert (int(cpu["load"]) >= LOAD_TICKS) == (cpu["thread"] == "0")
    assert run.passed
    for words in ["Freeze (upgrade)", "floor", "Slowest core", "NOTICE: under a hypervisor"]:
        assert words in run.summary


@pytest.mark.parametrize("mode", ["serial", "parallel"])
def test_plain_qemu_ignores_the_write(mode):
    run = qemu.boot(f"mode={mode}", [qemu.UPDATE], smp="4,threads=2")
    once_a_boot = ["calibrate", "discover", "init", "sipi", "online"]
    assert run.values("phase", "name") == once_a_boot + qemu.PHASES
    assert run.values("cpu", "outcome") == ["ignored"] * 4
    assert (run.one("result")["outcome"], run.one("result")["writes"]) == ("ignored", "2")
    assert not run.passed
    assert "hypervisors and emulators drop microcode writes" in run.summary
    assert "freeze" not in run.summary.lower()


@pytest.mark.parametrize("options", ["mode=serial", "mode=parallel nmi=on", "mode=empty repeat=20"])
def test_truly_concurrent_cpus(options):
    run = qemu.boot(f"{options} timeout=60000", [qemu.UPDATE], smp="4,threads=2", threads="multi")
    assert set(run.values("cpu", "outcome")) == {"done" if "empty" in options else "ignored"}


def test_inspect_writes_nothing():
    model = Processor()
    run = qemu.boot("mode=inspect baseline=0x200005e", [qemu.UPDATE], model, smp="4,threads=2")
    assert run.passed and not model.loads
    assert run.values("cpu", "outcome") == ["ready"] * 4
    assert run.one("update")["revision"] == "0x200005e"


def test_the_default_mode_depends_on_having_an_update():
    assert qemu.boot().one("result")["mode"] == "empty"
    assert qemu.boot("", [qemu.UPDATE]).one("result")["mode"] == "parallel"


def test_flush_is_a_phase_of_the_writers_alone():
    for options, flushers in [("flush=on", ["0", "2"]), ("flush=on flush=off", [])]:
        run = qemu.boot(options, [qemu.UPDATE], Processor(), smp="4,threads=2")
        assert [cpu["apic"] for cpu in run.all("cpu") if cpu["flush"] != "0"] == flushers


def test_a_long_healthy_serial_run_does_not_time_out():
    run = qemu.boot("mode=serial timeout=20", [qemu.UPDATE], Processor(load_ticks=10**7), smp="12")
    assert run.passed
    assert int(run.one("result")["ticks"]) > 5 * 20 * int(run.one("clock")["hz"]) / 1000


def test_a_subclass_is_never_silently_ignored():
    class Rejects(Processor):
        def finish_load(self, cpu):
            self.loads[-1].revision = None
            super().finish_load(cpu)

    with pytest.raises(ValueError, match="finish_load"):
        qemu.boot("", [qemu.UPDATE], Rejects(), form=qemu.RESIDENT)
    assert qemu.boot("", [qemu.UPDATE], Rejects()).one("result")["outcome"] == "ignored"


def test_the_run_command(tmp_path):
    output = ucodebench("run", "--smp", "8,threads=2", "--logs", tmp_path).stdout
    assert output.startswith("MODELLED")
    assert "4.0 times as long as parallel" in output and "follows from the input" in output
    (serial,) = splitter.read(tmp_path / "serial.log")
    assert serial.virtual and serial.first("result")["writes"] == "4"
    again = ucodebench("run", "--logs", tmp_path, status=2)
    assert "never overwritten" in again.stderr


def test_the_run_command_fits_the_cpu_to_the_users_file(tmp_path):
    path = tmp_path / "an update, saved"
    path.write_bytes(updates.intel(0x306F2, 0x49, platforms=0x40))
    assert "0x48 to 0x49" in ucodebench("run", "--smp", "2", "--ucode", path).stdout
    path.write_bytes(path.read_bytes()[:-4])
    assert "offset" in ucodebench("run", "--ucode", path, status=1).stderr
    assert "--smp 7,threads=2" in ucodebench("run", "--smp", "7,threads=2", status=2).stderr
