/* What one use of each control costs, in ticks. */
#pragma once

#include "costs/controls.h"
#include "costs/core.h"
#include "kernel/lib/statistics.h"

enum cost {
    COST_FLUSH_MSR,
    COST_FLUSH_MSR_REFILL,
    COST_FLUSH_SOFTWARE,
    COST_FLUSH_SOFTWARE_REFILL,
    COST_VERW,
    COST_IBPB,
    COST_SIBLING_PAUSE,
    COST_COUNT,
};

struct costs {
    struct controls controls;
    uint64_t overhead; /* the empty measurement, which every spread is already without */
    struct spread spreads[COST_COUNT];
    const char *skipped[COST_COUNT]; /* why there is no spread, or NULL */
};

/* From the boot CPU. */
void costs_measure(const struct core *core, struct costs *costs);
