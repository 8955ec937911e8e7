#include "ucode/run_times.h"

struct timeline run_times_of_cpu(const struct run *run, const struct cpu *cpu)
{
    return run->opened ? rendezvous_timeline(cpu) : (struct timeline){0};
}

void run_times_of_phases(const struct run *run, struct phase_times times[WINDOW_PHASES])
{
    uint64_t first[WINDOW_PHASES];
    uint64_t last[WINDOW_PHASES];
    for (enum phase phase = PHASE_GATHER; phase <= PHASE_RELEASE; phase++) {
        times[phase] = (struct phase_times){0};
        first[phase] = UINT64_MAX;
        last[phase] = 0;
    }
    for (size_t i = 0; i < cpus.count; i++) {
        const struct cpu *cpu = &cpus.all[i];
        struct timeline timeline = run_times_of_cpu(run, cpu);
        for (enum phase phase = PHASE_GATHER; phase <= PHASE_RELEASE; phase++) {
            if (!timeline.left[phase])
                continue;
            /* Stamps of different CPUs meet here, so each is moved to the boot CPU's clock. */
            first[phase] =
                smaller(first[phase], timeline.entered[phase] - (uint64_t)cpu->tsc_offset);
            last[phase] = larger(last[phase], timeline.left[phase] - (uint64_t)cpu->tsc_offset);

            struct phase_times *total = &times[phase];
            uint64_t ticks = timeline.left[phase] - timeline.entered[phase];
            total->span = last[phase] - first[phase];
            total->sum += ticks;
            if (ticks > total->max || !total->slowest) {
                total->max = ticks;
                total->slowest = cpu;
            }
        }
    }
}
