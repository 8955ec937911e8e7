/* The MSRs that Linux sets and that change what we measure. They outlast kexec and INIT. */
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/log.h"
#include "kernel/summary.h"
#include "smp/dispatch.h"
#include "smp/startup.h"

#define SELECT_ENABLE BIT(22)
/* Further ones are not at these addresses. */
#define COUNTER_LIMIT 8

/*
 * Only one is cleared, as Linux does after a kexec: it is 0 at reset, and IBRS on a sibling has
 * cost 25%. What the others held before Linux depends on firmware and microcode, and is lost.
 */
static const struct {
    uint32_t msr;
    bool clear;
} rows[] = {
    {MSR_SPEC_CTRL, true},     {MSR_TSX_CTRL, false},         {MSR_MCU_OPT_CTRL, false},
    {MSR_PERF_CTL, false},     {MSR_HWP_REQUEST, false},      {MSR_AMD_CPUID_7_MASK, false},
    {MSR_AMD_PERF_CTL, false}, {MSR_AMD_CPPC_REQUEST, false},
};

/* One for each CPU. */
struct found {
    uint64_t values[COUNT_OF(rows)];
    bool exists[COUNT_OF(rows)];
    bool cleared[COUNT_OF(rows)];
};

/* Linux stops its counters and leaves their events, which would read as firmware's claim. */
static void free_stopped_counters(void)
{
    unsigned count = bit_field(processor_leaf(LEAF_COUNTERS, 0).eax, 15, 8);
    for (unsigned counter = 0; counter < smaller(count, COUNTER_LIMIT); counter++) {
        uint64_t select;
        if (hardware_msr_read(MSR_PERFEVTSEL0 + counter, &select) && !(select & SELECT_ENABLE))
            hardware_msr_write(MSR_PERFEVTSEL0 + counter, 0);
    }
}

static void take_own(struct cpu *self, void *all)
{
    struct found *found = (struct found *)all + self->index;
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        found->exists[row] = hardware_msr_read(rows[row].msr, &found->values[row]);
        found->cleared[row] =
            rows[row].clear && found->exists[row] && hardware_msr_write(rows[row].msr, 0);
    }
    free_stopped_counters();
}

static void log_row(const struct found *all, size_t row)
{
    uint64_t lowest = UINT64_MAX, highest = 0;
    bool cleared = true;
    for (const struct found *found = all; found < all + cpus.count; found++) {
        if (!found->exists[row])
            continue;
        lowest = smaller(lowest, found->values[row]);
        highest = larger(highest, found->values[row]);
        cleared &= found->cleared[row];
    }
    if (lowest <= highest)
        log_record("inherited", "msr=0x%x lowest=0x%lx highest=0x%lx cleared=%s", rows[row].msr,
                   lowest, highest, cleared ? "yes" : "no");
}

void startup_take_over_from_linux(void)
{
    struct found *all = cpus_allocate(sizeof(*all));
    dispatch_all("survey", take_own, all);
    for (size_t row = 0; row < COUNT_OF(rows); row++)
        log_row(all, row);
    summary_add("Started by kexec: the microcode and the core clocks are as Linux left them.");
}
