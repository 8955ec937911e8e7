/* A run's stamps, gathered over all CPUs. */
#pragma once

#include "ucode/run.h"

struct phase_times {
    uint64_t span; /* from the first CPU entering to the last leaving */
    uint64_t sum;
    uint64_t max;
    const struct cpu *slowest; /* NULL if no CPU went through the phase */
};

/* All zero if the run's window was never opened. */
struct timeline run_times_of_cpu(const struct run *run, const struct cpu *cpu);
void run_times_of_phases(const struct run *run, struct phase_times times[WINDOW_PHASES]);
