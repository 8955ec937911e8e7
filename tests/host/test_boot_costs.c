/* The costs step on the fake machine, and which core it takes. */
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define FLUSH_IBPB_AND_MD_CLEAR (BIT(28) | BIT(26) | BIT(10))
#define ONE_CORE .packages = 1, .cores = 1
#define FAILS_WITH(error) .expect = {error}, .fails = true

/* On top of the 100 ticks of any MSR access. */
static bool slow_commands(uint32_t msr, bool write, uint64_t *value)
{
    if ((msr != 0x10B && msr != 0x49) || !write || *value != 1)
        return false;
    if (!(fake_features().leaf_7_edx & (msr == 0x10B ? BIT(28) : BIT(26))))
        fake_break("a command that CPUID does not announce");
    fake.now += msr == 0x10B ? 2200 : 4500;
    return true;
}

static const struct scenario rows[] = {
    {"controls that the load adds are measured after it, without the overhead",
     {"steps=costs,load,costs", UPDATE, .gained.leaf_7_edx = FLUSH_IBPB_AND_MD_CLEAR,
      .msr = slow_commands},
     {"skip step=0 name=flush-msr", "skip step=0 name=ibpb", "3 impact verdict=new",
      "cost step=2 name=flush-msr min=2300 median=2300 p99=2300 samples=1000",
      "cost step=2 name=ibpb median=4600", "say 2300     0%     1000     1000     1000      absent",
      "say VERW now clears buffers"},
     .loads = 4},
    {"a control that is announced and refused is skipped",
     {"steps=costs", .features.leaf_7_edx = FLUSH_IBPB_AND_MD_CLEAR},
     {"4 skip reason~refuses the write", "cost name=verw"}},
    {"the boot CPU's core is spared", {"steps=costs"}, {"core apic=3 sibling=2 affected=yes"}},
    {"a core with two threads is preferred, even the boot CPU's",
     {"steps=costs", ONE_CORE, .small_cores = 2},
     {"core apic=1 sibling=0", "cost name=sibling-pause"}},
    {"without SMT only the pause is left out",
     {"steps=costs", .threads = 1},
     {"skip name=sibling-pause reason~SMT", "1 skip reason~SMT", "cost name=verw"}},
    {"one CPU is enough",
     {"steps=costs,l1tf", ONE_CORE, .threads = 1},
     {"2 core apic=0", "cost name=verw"}},
    {"AMD has costs and no guest",
     {"steps=costs,l1tf", .amd = true},
     {"cost name=sibling-pause", "skip step=1 name=guest reason~SVM",
      "say does not need these mitigations"}},
    {"without a clock the table is in ticks",
     {"steps=costs", .no_pm_timer = true, .no_hpet = true, .no_pit = true},
     {"say operation (ticks)"}},
    {"shuffled turns lose no pause",
     {"steps=costs,costs apic=x2apic", .seed = 5},
     {"2 cost name=sibling-pause"}},
    {"a hang of the measuring CPU",
     {"steps=costs", .quirks = {{EVENT_HANG, 3, 50, "costs"}}},
     FAILS_WITH("1 error code=hung apic=3 phase=costs")},
    {"a hang of the pausing CPU",
     {"steps=costs", .quirks = {{EVENT_HANG, 2, 50, "costs"}}},
     FAILS_WITH("error code=hung apic=2 phase=costs")},
    {"a machine check",
     {"steps=l1tf", .quirks = {{EVENT_MACHINE_CHECK, 3, 1, "guest"}}},
     FAILS_WITH("1 error code=machine-check apic=3 phase=guest")},
};

#define MD_CLEAR .features.leaf_7_edx = BIT(10)
#define MDS_NO BIT(5)
#define TAA_NO BIT(8)
#define MILAN .amd = true, .signature = 0xA00F11
#define VERW(name, answer, ...)                                                                    \
    {                                                                                              \
        name, {"steps=costs", ONE_CORE, .threads = 1, __VA_ARGS__},                                \
        {                                                                                          \
            "core verw_clears=" answer                                                             \
        }                                                                                          \
    }

static const struct scenario verw[] = {
    VERW("before MD_CLEAR", "no", .features.leaf_7_edx = 0),
    VERW("MD_CLEAR with MDS", "yes", MD_CLEAR),
    VERW("MD_CLEAR with nothing to clear", "no", MD_CLEAR, .features.capabilities = MDS_NO),
    VERW("MD_CLEAR on Goldmont", "no", MD_CLEAR, .signature = 0x506F1),
    VERW("MD_CLEAR with TAA", "yes", MD_CLEAR, .features.capabilities = MDS_NO | BIT(7)),
    VERW("MD_CLEAR with TSX but no TAA", "no", MD_CLEAR,
         .features.capabilities = MDS_NO | TAA_NO | BIT(7)),
    VERW("FB_CLEAR", "yes", .features.capabilities = MDS_NO | TAA_NO | BIT(17)),
    VERW("RFDS_CLEAR", "yes", .features.capabilities = MDS_NO | TAA_NO | BIT(28)),
    VERW("Zen 3 before the TSA update", "no", MILAN, .revision = 0x0A0011D6),
    VERW("Zen 3 with it", "yes", MILAN, .revision = 0x0A0011D7),
    VERW("a guest's revision", "unknown", MILAN, .revision = 0x0A0011D7, .hypervisor = true),
    VERW("Zen 2", "unknown", .amd = true, .signature = 0x830F10, .revision = 0x0830107A),
};

int main(void)
{
    return scenario_run_all("costs", rows, COUNT_OF(rows)) +
           scenario_run_all("VERW", verw, COUNT_OF(verw));
}
