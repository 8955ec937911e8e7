"""Strategies, vendors and new parts, as the model sees the shipped image use them."""

import pytest

from emulator import qemu
from support import microcode_files
from ucbench.model import updates
from ucbench.model.processor import Done, Identity, Processor, Trap

MACHINE = "16,sockets=2,threads=2"
LOAD_TICKS = 2_000_000
MILAN = Identity("amd", 0xA00F11, revision=0xA0011D1)


@pytest.mark.parametrize("options, at_once, loads_long", [
    ("mode=serial", 1, 8),
    ("mode=parallel", 8, 1),
    ("mode=lead", 7, 2),
    ("mode=package", 2, 4),
    ("mode=parallel width=3", 3, 3),
    ("mode=lead width=2", 2, 5),
    ("mode=package width=2", 4, 2),
    ("mode=parallel nmi=on", 8, 1),
    ("mode=serial flush=on cache=dirty", 1, 8),
])
def test_peak_concurrency(options, at_once, loads_long):
    model = Processor(load_ticks=LOAD_TICKS)
    run = qemu.boot(options, [qemu.UPDATE], model, smp=MACHINE)
    assert run.passed and len(model.loads) == 8
    assert model.peak_concurrency == at_once
    assert int(run.one("result")["ticks"]) // LOAD_TICKS == loads_long
    if "lead" in options:
        assert model.loads[0].cpu == 0 and not any(0 in load.beside for load in model.loads)
    if options == "mode=package":
        assert all(model.package_of(other) != model.package_of(load.cpu)
                   for load in model.loads for other in load.beside)


@pytest.mark.parametrize("mode, at_once", [("serial", 1), ("parallel", 4)])
def test_amd_loads_on_every_thread(mode, at_once):
    patch = microcode_files.milan_patch(0xA0011D5)
    model = Processor(MILAN, LOAD_TICKS)
    run = qemu.boot(f"mode={mode}", [patch], model, smp="8,threads=2")
    assert sorted(load.cpu for load in model.loads) == list(range(8))
    assert all(patch.startswith(load.data) for load in model.loads)
    assert model.peak_concurrency == at_once
    assert run.values("cpu", "after") == ["0xa0011d5"] * 8
    assert run.passed and run.one("result")["writes"] == "8"


def test_a_ladder_on_a_baseline():
    ladder = [updates.intel(0x50654, revision) for revision in (0x200005E, 0x200004D, 0x200005A)]
    model = Processor()
    run = qemu.boot("baseline=0x200004d mode=serial,parallel revision=0x200005a,0x200005e",
                    [b"".join(ladder)], model, smp="4,threads=2")
    assert [load.revision for load in model.loads[::2]] == [0x200004D, 0x200005A, 0x200005E]
    assert run.one("baseline").items() >= {"revision": "0x200004d", "outcome": "updated"}.items()
    assert [(cpu["before"], cpu["after"]) for cpu in run.all("cpu")[::4]] == [
        ("0x200004d", "0x200005a"), ("0x200005a", "0x200005e")]
    assert run.values("result", "run") == ["0", "1"]


@pytest.mark.parametrize("reload, kind, outcome, writes", [
    ("on", "reload", "reloaded", 6), ("off", "none", "current", 2)])
def test_repeats_are_labelled(reload, kind, outcome, writes):
    model = Processor()
    run = qemu.boot(f"repeat=3 reload={reload}", [qemu.UPDATE], model, smp="4,threads=2")
    assert run.values("result", "kind") == ["upgrade", kind, kind]
    assert run.values("result", "outcome") == ["updated", outcome, outcome]
    assert len(model.loads) == writes
    assert ("cannot be verified" in run.summary) == (reload == "on")


class PackageWide(Processor):
    edited_leaves = frozenset({7})

    def domain_of(self, cpu):
        return self.package_of(cpu)

    def edit_cpuid(self, cpu, leaf, subleaf, registers):
        registers["rdx"] |= (subleaf == 0) << 29

    def read_msr(self, cpu, msr):
        answers = {0x10A: Done(1 << 16), 0x7B: Done(0x8001)}
        return answers.get(msr) or super().read_msr(cpu, msr)


def test_a_package_wide_scope():
    model = PackageWide(load_ticks=LOAD_TICKS)
    run = qemu.boot("mode=parallel,serial reload=on scope=announced", [qemu.UPDATE], model,
                    form=qemu.STEPPED, smp="4,sockets=2")
    assert (run.one("uniform")["scope"], run.one("uniform")["needed"]) == ("package", "2")
    assert sorted(load.cpu for load in model.loads) == [0, 0, 2, 2]
    assert run.values("result", "writes") == ["2", "2"]
    assert run.values("cpu", "outcome") == ["updated"] * 4 + ["reloaded"] * 4


class LosesTsx(Processor):
    edited_leaves = frozenset({7})

    def edit_cpuid(self, cpu, leaf, subleaf, registers):
        if subleaf == 0 and self.revision_of(cpu) == qemu.TARGET:
            registers["rdx"] |= 1 << 10 | (cpu == 1) << 17
        elif subleaf == 0:
            registers["rbx"] |= 1 << 11


def test_what_changed():
    run = qemu.boot("", [qemu.UPDATE], LosesTsx(), form=qemu.STEPPED, smp="2")
    assert [(one["name"], one["change"], one["cpus"]) for one in run.all("change")] == [
        ("RTM", "lost", "2"), ("MD_CLEAR", "gained", "2"), ("cpuid.7.0.edx.17", "gained", "1")]
    assert "LOST in run 0: RTM" in run.summary
    assert "DISAGREE after run 0: only some have cpuid.7.0.edx.17" in run.summary


def test_staging_falls_back_where_there_is_none():
    run = qemu.boot("stage=on", [qemu.UPDATE], Processor())
    assert run.one("stage")["outcome"] == "unsupported"
    assert run.passed and run.one("result")["stage"] == "off"


def test_a_whole_release_as_one_module():
    others = (updates.intel(0x60000 + number, 1, size=100 << 10) for number in range(150))
    release = b"".join([*others, qemu.UPDATE, updates.intel(0x50654, 0x200005A)])
    model = Processor()
    assert qemu.boot("", [release], model, shift=None).passed
    assert [load.data for load in model.loads] == [qemu.UPDATE]


class RejectsNewScheme(Processor):
    def start_load(self, load):
        return Trap(13)


@pytest.mark.parametrize("identity, file, options, outcome, target, words", [
    (Identity(signature=0x406F1, revision=0xB000017), "intel/06-4f-01", "",
     "refused", "0xb000040", "BDX90"),
    (Identity(signature=0x406F1, revision=0xB000017), "intel/06-4f-01", "force=on",
     "updated", "0xb000040", "force=on"),
    (Identity(signature=0x806F8, revision=0x2B000643), "intel/06-8f-08", "",
     "updated", "0x2b000650", "It may be loaded under"),
    (Identity(signature=0x806F6, revision=0x2B000643), "intel/06-8f-08", "",
     "updated", "0x2b000650", "It may be loaded under"),
    (Identity(revision=0x200005A), "intel/06-55-04_rev02007006", "",
     "updated", "0x2007006", "needs 0x2006b06"),
    (Identity(signature=0x306F2, revision=0x30), "intel/microcode-20161104.dat", "",
     "updated", "0x39", "does not say whether it may be loaded under"),
    (MILAN, "amd/microcode_amd_fam19h.bin", "", "updated", "0xa0011d5", "passed over"),
    (MILAN, "amd/microcode_amd_fam19h.bin", "revision=0xa0011de",
     "refused", "0xa0011de", "firmware"),
    (MILAN, "amd/microcode_amd_fam19h.bin", "revision=0xa0011de force=on",
     "faulted", "0xa0011de", "#GP"),
])
def test_vendor_files(corpus, identity, file, options, outcome, target, words):
    model = (RejectsNewScheme if outcome == "faulted" else Processor)(identity)
    run = qemu.boot(options, [(corpus / "microcode" / file).read_bytes()], model, smp="2")
    assert (run.one("result")["outcome"], run.one("update")["revision"]) == (outcome, target)
    assert bool(model.loads) == (outcome != "refused")
    assert words in run.summary
