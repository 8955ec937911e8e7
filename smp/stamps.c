/* Turns stamps into durations, for one CPU and for the machine. */
#include "smp/stamps.h"

#include "kernel/lib/bytes.h"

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
