"""The costs step in QEMU, which has no VMX."""

from emulator import qemu
from ucbench.model.processor import Done, Processor

ALWAYS = {"flush-software", "flush-software-refill", "verw", "sibling-pause"}


def names(result, record_type, step):
    return {record["name"] for record in result.all(record_type) if record["step"] == str(step)}


def test_costs_are_measured_and_the_guest_is_skipped():
    result = qemu.boot("steps=costs,l1tf,load", smp="4,threads=2", shift=4)
    assert result.passed and names(result, "cost", 0) == ALWAYS
    for cost in result.all("cost"):
        assert int(cost["min"]) <= int(cost["median"]) <= int(cost["p99"])
        assert int(cost["samples"]) >= 100
    # An instruction takes 16 ticks, and the flush has 1024 loads in its loop.
    (flush,) = (cost for cost in result.all("cost") if cost["name"] == "flush-software")
    assert int(flush["min"]) >= 1024 * 16
    assert not result.all("l1tf") and names(result, "skip", 1) == {"guest"}
    assert "Skipped guest: the CPU has no VMX." in result.summary
    assert result.summary.count("(virtual: not a processor's figures)") == 2


def test_a_pause_works_between_truly_concurrent_threads():
    result = qemu.boot("steps=costs timeout=60000", smp="2,threads=2", threads="multi")
    assert result.passed and names(result, "cost", 0) == ALWAYS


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
    assert names(result, "cost", 0) == ALWAYS and "flush-msr" in names(result, "skip", 0)
    assert names(result, "cost", 2) == ALWAYS | {"flush-msr", "flush-msr-refill"}
    (flush,) = (cost for cost in result.all("cost") if cost["name"] == "flush-msr")
    assert model.flushes > int(flush["samples"]) >= 100

    after = result.summary.partition("Step 2")[2]
    last_column = {words[0]: words[-1] for words in map(str.split, after.splitlines()) if words}
    assert "step 0 median" in after
    assert last_column["flush-msr"] == "absent" and last_column["flush-software"].isdigit()
