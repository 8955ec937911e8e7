/* Turns stamps into durations, for one CPU and for the machine. */
#include "smp/stamps.h"

#include "kernel/cpu/clock.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/bytes.h"

#define RATIO_PARTS 10000

struct interval {
    uint64_t entered, left;
};

void stamps_clear(struct stamps *all)
{
    for (size_t i = 0; i < cpus.count; i++) {
        for (size_t stamp = 0; stamp < COUNT_OF(all[i].at); stamp++)
            all[i].at[stamp] = 0;
    }
}

static uint64_t read_counter(bool exists, uint32_t msr)
{
    return exists ? hardware_msr_value(msr) : 0;
}

void stamps_start_counters(struct stamps *stamps, const struct cpu *self)
{
    stamps->smis = read_counter(self->counts_smis, MSR_SMI_COUNT);
    stamps->mperf = read_counter(self->counts_cycles, MSR_MPERF);
    stamps->aperf = read_counter(self->counts_cycles, MSR_APERF);
}

void stamps_stop_counters(struct stamps *stamps, const struct cpu *self)
{
    stamps->smis = (uint32_t)(read_counter(self->counts_smis, MSR_SMI_COUNT) - stamps->smis);
    stamps->mperf = read_counter(self->counts_cycles, MSR_MPERF) - stamps->mperf;
    stamps->aperf = read_counter(self->counts_cycles, MSR_APERF) - stamps->aperf;
}

uint32_t stamps_smis(const struct stamps *all)
{
    uint64_t most = 0;
    for (size_t i = 0; i < cpus.count; i++)
        most = larger(most, all[i].smis);
    return (uint32_t)most;
}

/* MPERF counts at the TSC's rate and APERF at the core's, both only while the CPU is awake. */
struct core_clocks stamps_core_clocks(const struct stamps *all)
{
    struct core_clocks clocks = {0};
    uint64_t sum = 0;
    size_t count = 0;
    for (size_t i = 0; i < cpus.count; i++) {
        /* A counter that was reset meanwhile, as a load or an SMI may do, seems to have wrapped. */
        if (!all[i].mperf || larger(all[i].mperf, all[i].aperf) > UINT64_MAX / RATIO_PARTS)
            continue;
        uint64_t hz = clock_rate() / RATIO_PARTS * (all[i].aperf * RATIO_PARTS / all[i].mperf);
        if (!count || hz < clocks.lowest_hz) {
            clocks.lowest_hz = hz;
            clocks.slowest = &cpus.all[i];
        }
        sum += hz;
        clocks.mean_hz = sum / ++count;
    }
    return clocks;
}

uint64_t stamps_wake(const struct stamps *all, const struct cpu *cpu)
{
    uint64_t order = all[cpus.boot->index].at[PHASE_GATHER];
    uint64_t first = all[cpu->index].at[PHASE_GATHER];
    int64_t ticks = (int64_t)(first - order) - cpu->tsc_offset;
    return first && ticks > 0 ? (uint64_t)ticks : 0;
}

static struct interval interval_of(const struct stamps *stamps, enum phase phase)
{
    /* Backwards: the CPU may still be running, and a stamp that is seen implies all before it. */
    uint64_t left = 0;
    for (size_t later = PHASE_COUNT; later > phase; later--) {
        uint64_t stamp = stamps->at[later];
        left = stamp ? stamp : left;
    }
    uint64_t entered = stamps->at[phase];
    return entered && left ? (struct interval){entered, left} : (struct interval){0};
}

uint64_t stamps_duration(const struct stamps *stamps, enum phase phase)
{
    struct interval interval = interval_of(stamps, phase);
    return interval.left - interval.entered;
}

struct phase_total stamps_total(const struct stamps *all, enum phase phase)
{
    struct phase_total total = {0};
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    for (size_t i = 0; i < cpus.count; i++) {
        const struct cpu *cpu = &cpus.all[i];
        struct interval interval = interval_of(&all[i], phase);
        if (!interval.left)
            continue;
        /* Stamps of different CPUs meet here, so each is moved to the boot CPU's clock. */
        first = smaller(first, interval.entered - (uint64_t)cpu->tsc_offset);
        last = larger(last, interval.left - (uint64_t)cpu->tsc_offset);
        total.span = last - first;

        uint64_t ticks = interval.left - interval.entered;
        total.sum += ticks;
        if (ticks > total.max || !total.slowest) {
            total.max = ticks;
            total.slowest = cpu;
        }
    }
    return total;
}
