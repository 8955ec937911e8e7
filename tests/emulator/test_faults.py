"""The model makes a CPU hang, fault or lie, and the log must end and say which."""

import pytest

from emulator import qemu
from ucbench.model import driver
from ucbench.model.processor import MSR_REVISION, Done, Hang, Processor, Trap
from ucbench.paths import built_file

MACHINE = "6,threads=2"
# On a busy host, a stop of the model can cost the guest over a second.
OPTIONS = "timeout=10000"


def boot(options, model, smp=MACHINE):
    return qemu.boot(f"{OPTIONS} {options}", [qemu.UPDATE], model, form=qemu.STEPPED, smp=smp,
                     shift=8)


class FailsToLoad(Processor):
    def __init__(self, cpus, reaction):
        super().__init__()
        self.cpus, self.reaction = cpus, reaction

    def start_load(self, load):
        return self.reaction if load.cpu in self.cpus else super().start_load(load)


class FailsToRead(Processor):
    def __init__(self, cpus, reaction, at_revision):
        super().__init__()
        self.cpus, self.reaction, self.at_revision = cpus, reaction, at_revision

    def read_msr(self, cpu, msr):
        if msr == MSR_REVISION and cpu in self.cpus and self.revision_of(cpu) == self.at_revision:
            return self.reaction
        return super().read_msr(cpu, msr)


def blame(run):
    return [(error["code"], error["apic"], error["phase"]) for error in run.all("error")]


@pytest.mark.parametrize("options", ["", "nmi=on"])
@pytest.mark.parametrize("cpu", [0, 2])
def test_a_hang_in_a_parallel_load(cpu, options):
    run = boot(f"mode=parallel {options}", FailsToLoad({cpu}, Hang()))
    expected = ["updated"] * 6
    expected[cpu:cpu + 2] = ["hung", "not-reached"]
    assert run.values("cpu", "outcome") == expected
    assert blame(run) == [("hung", str(cpu), "load")]
    assert "Freeze" not in run.summary


@pytest.mark.parametrize("reaction, code, outcome", [
    (Hang(), "hung", "hung"),
    (Trap(13), "faulted", "faulted"),
    (Trap(18), "machine-check", "faulted"),
    (Trap(2), "nmi", "faulted"),
])
def test_the_first_failure_stops_a_serial_load(reaction, code, outcome):
    model = FailsToLoad({2}, reaction)
    run = boot("mode=serial,parallel", model)
    assert [load.cpu for load in model.loads] == [0, 2]
    assert blame(run) == [(code, "2", "load")]
    assert run.values("cpu", "outcome")[:6] == ["updated"] * 2 + [outcome] + ["not-reached"] * 3
    assert len(run.all("result")) == 2 and run.all("result")[1]["writes"] == "0"


def test_only_a_sibling_is_left_to_report():
    assert blame(boot("", FailsToLoad({0}, Hang()), "2,threads=2")) == [("hung", "0", "load")]


def test_a_trap_names_cpu_vector_and_address():
    run = boot("", FailsToLoad({4}, Trap(6)))
    address = driver.read_symbols(built_file("ucodebench.elf"))["hardware_wrmsr_instruction"]
    assert "CPU 4" in run.summary and f"vector 6 at address {address:#x}" in run.summary
    assert (run.one("error")["vector"], run.one("error")["address"]) == ("6", str(address))


@pytest.mark.parametrize("cpu, reaction, at_revision, code, phase", [
    (3, Trap(13), qemu.TARGET, "faulted", "siblings"),
    (3, Hang(), qemu.TARGET, "hung", "siblings"),
    (3, Trap(13), qemu.SKYLAKE.revision, "faulted", "survey"),
    (0, Hang(), qemu.SKYLAKE.revision, "hung", "survey"),
])
def test_a_failing_revision_read(cpu, reaction, at_revision, code, phase):
    model = FailsToRead({cpu}, reaction, at_revision)
    run = boot("", model)
    assert blame(run) == [(code, str(cpu), phase)]
    assert run.values("cpu", "outcome")[cpu] == run.one("result")["outcome"] == code
    assert bool(model.loads) == (phase != "survey")


def test_revision_minus_one_is_no_pass():
    run = boot("", FailsToRead(range(6), Done(qemu.TARGET - 1 << 32), qemu.TARGET))
    assert run.one("result")["outcome"] == "mismatch"
    assert "to 0x200005d, but the update is 0x200005e" in run.summary


def test_one_core_that_ignores_the_write_is_found():
    run = boot("mode=serial", FailsToLoad({2}, Done()))
    assert run.values("cpu", "outcome") == ["updated"] * 2 + ["ignored"] * 2 + ["updated"] * 2


class LacksOptionalMsrs(Processor):
    def read_msr(self, cpu, msr):
        return Trap(13) if msr in (0x17, 0x34, 0xFE, 0x10A) else super().read_msr(cpu, msr)


def test_a_fault_on_an_optional_msr_means_that_it_is_absent():
    run = boot("", LacksOptionalMsrs(), "2")
    assert run.passed and "smi" not in run.one("result")


class TakesAnSmi(Processor):
    def read_msr(self, cpu, msr):
        return Done(7 + bool(self.loads) * cpu) if msr == 0x34 else super().read_msr(cpu, msr)


def test_smis_in_the_window_are_reported():
    run = boot("", TakesAnSmi(), "2")
    assert run.one("result")["smi"] == "1" and "SMI" in run.summary
