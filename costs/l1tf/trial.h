/* One run of one workload under one policy. bench_open comes first. */
#pragma once

#include "costs/counters.h"
#include "costs/l1tf/policy.h"
#include "costs/l1tf/workload.h"

/* Counts are for both shares together. */
struct trial {
    uint64_t ticks;
    uint64_t steps;
    uint64_t exits;  /* that the workload asks for */
    uint64_t pauses; /* times that one thread forced the other out */
    uint64_t strays; /* exits for interrupts that are not ours */
    uint64_t flushes;
    uint64_t overlap; /* steps that a guest took while the other thread handled an exit */
    unsigned to_smt_off, to_gang;
    struct counts counts; /* cycles are the larger of the threads', since either may halt */
    bool work_is_correct;
    bool verified; /* the work is correct, and there is no overlap that the policy forbids */
};

/* From the boot CPU. `expected` has an entry for each share; `threshold` is for adaptive. */
struct trial trial_run(const struct workload *workload, const struct workload_outcome *expected,
                       enum policy policy, uint64_t threshold);
