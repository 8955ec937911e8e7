"""The costs step in QEMU and Bochs, and what it says of an update on the model."""

import json
import struct

import pytest

from emulator import bochs, qemu
from support.host_command import ucodebench
from ucbench import paths
from ucbench.model.driver import read_symbols
from ucbench.model.effects import FEATURES, PROBES, WithEffects
from ucbench.model.processor import Done, Processor

# What QEMU's Skylake runs in every version.
ALWAYS = {
    "flush-software", "flush-software-refill", "verw", "sibling-pause", "gather-avx2", "rdrand",
    "jump-crossing", "jump-aligned", "fill-zeros", "fill-ones", "interleaved-stores", "movsb-short",
    "movsb-long", "locked-add", "pause", "cpuid", "syscall", "store-forward", "multiply-chain",
    "load-chain", "memory-chain",
}


def names(result, record_type, step):
    return {record["name"] for record in result.all(record_type) if record["step"] == str(step)}


def changes(result):
    return {impact["name"]: impact["verdict"] for impact in result.all("impact")
            if impact["verdict"] not in ("same", "unsure")}


def test_costs_are_measured_and_the_guest_is_skipped():
    result = qemu.boot("steps=costs,l1tf,load", smp="4,threads=2", shift=4)
    assert result.passed and names(result, "cost", 0) >= ALWAYS
    for cost in result.all("cost"):
        assert int(cost["min"]) <= int(cost["median"]) <= int(cost["p99"])
        assert int(cost["samples"]) >= 50
    # An instruction takes 16 ticks, and the flush has 1024 loads in its loop.
    (flush,) = (cost for cost in result.all("cost") if cost["name"] == "flush-software")
    assert int(flush["min"]) >= 1024 * 16
    assert not result.all("l1tf") and names(result, "skip", 1) == {"guest"}
    assert "Skipped guest: the CPU has no VMX." in result.summary
    assert result.summary.count("(virtual: not a processor's figures)") == 2


def test_a_pause_works_between_truly_concurrent_threads():
    result = qemu.boot("steps=costs timeout=60000", smp="2,threads=2", threads="multi")
    assert result.passed and names(result, "cost", 0) >= ALWAYS


class GainsTheFlush(Processor):
    edited_leaves = frozenset({7})
    flushes = 0

    def is_updated(self, cpu):
        return self.revision_of(cpu) == qemu.TARGET

    def edit_cpuid(self, cpu, leaf, subleaf, registers):
        if subleaf == 0 and self.is_updated(cpu):
            registers["rdx"] |= 1 << 28

    def write_msr(self, cpu, msr, value, memory):
        if msr != 0x10B:
            return super().write_msr(cpu, msr, value, memory)
        if value != 1 or not self.is_updated(cpu):
            self.violations.append(f"CPU {cpu} wrote {value} to a flush MSR that it may not have")
        self.flushes += 1
        return Done()


def test_a_control_that_the_load_adds_is_measured_after_it():
    model = GainsTheFlush()
    result = qemu.boot("steps=costs,load,costs", [qemu.UPDATE], model, form=qemu.STEPPED,
                       smp="2,threads=2")
    assert result.passed and result.one("result")["outcome"] == "updated"
    assert changes(result) == {"flush-msr": "new", "flush-msr-refill": "new"}
    (flush,) = (cost for cost in result.all("cost") if cost["name"] == "flush-msr")
    assert model.flushes > int(flush["samples"]) >= 24

    assert "flush-msr is new." in result.summary and "absent" in result.summary


def update_on(model, **machine):
    result = qemu.boot("steps=costs,load,costs", [qemu.UPDATE], model, smp="2,threads=2", **machine)
    assert result.passed and result.one("result")["outcome"] == "updated"
    assert len(result.all("change")) == len(getattr(model, "lost_bits", ()))
    return result


def test_an_update_that_changes_nothing_moves_nothing(tmp_path):
    result = update_on(Processor())
    assert not changes(result) and names(result, "impact", 2) == names(result, "cost", 0)
    assert set(result.values("impact", "verdict")) == {"same"} and "Nothing moved" in result.summary
    (tmp_path / "a.log").write_text(result.text)
    ucodebench("report", tmp_path, "--max-slowdown", "5%", status=0)


def test_an_update_that_slows_one_probe(tmp_path):
    result = update_on(WithEffects(slowed=["gather-avx2"]))
    assert changes(result) == {"gather-avx2": "slower"}
    results = result.summary.partition("Step 0")[0]
    lead = results.partition("step 2 against step 0 (virtual), at 0x200005e:\n")[2].splitlines()[0]
    assert lead in {f"  gather-avx2 is {ratio} times slower." for ratio in (3.8, 3.9, 4.0)}

    (tmp_path / "a.log").write_text(result.text)
    words = ("report", tmp_path, "--format", "json", "--max-slowdown")
    (problem,) = json.loads(ucodebench(*words, "100%", status=1).stdout)["slowdown_problems"]
    assert "0x2000043 -> 0x200005e: no-go: gather-avx2" in problem
    (decision,) = json.loads(ucodebench(*words, "310%").stdout)["decisions"]
    assert (decision["outcome"], decision["slower"]) == ("updated", ["gather-avx2"])


def test_every_probe_that_the_model_can_slow():
    result = update_on(WithEffects(slowed=PROBES))
    assert changes(result) == dict.fromkeys(PROBES, "slower")


def test_every_feature_that_the_model_can_remove():
    result = qemu.boot("mode=parallel", [qemu.UPDATE], WithEffects(lost=FEATURES))
    assert sorted(result.values("change", "name")) == sorted(FEATURES)


def test_effects_are_refused_where_they_would_be_ignored():
    with pytest.raises(ValueError, match="only Form.RESIDENT"):
        qemu.boot("", [qemu.UPDATE], WithEffects(lost=FEATURES), form=qemu.STEPPED)


def test_an_update_that_removes_a_feature(tmp_path):
    result = update_on(WithEffects(lost=["RDRAND"]))
    assert changes(result) == {"rdrand": "gone"} and "rdrand" in names(result, "skip", 2)
    assert result.values("change", "name") == ["RDRAND"]
    assert "rdrand is gone: the CPU has no RDRAND." in result.summary

    (tmp_path / "a.log").write_text(result.text)
    text = ucodebench("report", tmp_path, status=1).stdout
    assert "It removes RDRAND." in text and "rdrand is gone" in text


def test_a_cpu_with_no_extensions_traps_on_nothing():
    result = qemu.boot("steps=costs", cpu="qemu64", shift=4)
    assert result.passed and {"syscall", "vm-exit"} <= names(result, "cost", 0)
    assert {"gather-avx2", "fill-zeros", "rdrand", "rdseed"} <= names(result, "skip", 0)


def test_a_vm_exit_under_svm():
    result = qemu.boot("steps=costs,load", cpu="EPYC,check=off,+svm", smp="2", shift=4)
    assert result.passed and "vm-exit" in names(result, "cost", 0)


def test_bochs_runs_what_qemu_lacks(tmp_path):
    run = bochs.boot(tmp_path, "steps=costs", model="tigerlake", ignore_bad_msrs=False)
    assert run.boot.passed, run.text
    assert names(run.boot, "skip", 0) == {"tsx-commit"}


def test_the_two_jumps_lie_where_they_should():
    """The erratum takes a jump that touches a 32-byte boundary, with the DEC fused to it."""
    symbols = read_symbols(paths.built_file("ucodebench.elf"))
    image = paths.built_file("ucodebench.bin").read_bytes()
    crossing, aligned = (symbols[f"loops_jump_{name}_instruction"]
                         for name in ("crossing", "aligned"))
    assert crossing // 32 != (crossing + 5) // 32
    assert (aligned - 2) // 32 == (aligned + 6) // 32

    start = symbols["LINK_ADDRESS"]
    first, second = (image[jump - start - 30:jump - start + 6] for jump in (crossing, aligned))
    assert first == second and first.endswith(bytes.fromhex("ffcf" "0f85dcffffff"))


def test_the_probes_memory_starts_a_page():
    assert read_symbols(paths.built_file("ucodebench.elf"))["scratch"] % 4096 == 0


def test_the_load_chain_follows_a_ring_that_is_never_stored():
    """Ice Lake forwarded a stored link to every load of it, in 1.3 cycles instead of 5."""
    symbols = read_symbols(paths.built_file("ucodebench.elf"))
    image = paths.built_file("ucodebench.bin").read_bytes()
    ring = symbols["load_ring"]
    assert ring % 64 == 0 and ring < symbols["relocations_start"]  # among the constants
    links = [0]
    for _ in range(13):
        links += struct.unpack_from("<I", image, ring - symbols["LINK_ADDRESS"] + links[-1])
    assert links.pop() == 0 and sorted(links) == list(range(0, 52, 4))
