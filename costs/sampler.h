/* Times every probe on one core. */
#pragma once

#include "costs/core.h"
#include "costs/probes.h"
#include "kernel/lib/statistics.h"

struct cost {
    const char *skipped;  /* why there is no spread, or NULL */
    struct spread spread; /* in ticks, without the overhead of measuring */
};

struct costs {
    struct controls controls;
    struct cost of[PROBE_LIMIT]; /* by row */
};

/* From the boot CPU. */
void sampler_measure(const struct core *core, struct costs *costs);
