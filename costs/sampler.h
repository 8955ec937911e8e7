/* Times a table of probes on one core, and compares two such measurements. */
#pragma once

#include "costs/core.h"
#include "costs/probes.h"
#include "kernel/lib/statistics.h"

struct cost {
    const char *skipped;  /* why there are no figures, or NULL */
    struct spread spread; /* of one sample, in ticks, without the overhead of measuring */
    struct figure cycles; /* of one operation */
    struct figure whole;  /* the same with nothing subtracted, which is what a verdict compares */
};

struct costs {
    struct controls controls;
    struct figure period;        /* of the core's clock, in ticks */
    struct cost of[PROBE_LIMIT]; /* by row */
};

/* From the boot CPU. `table` is like `probes`. */
void sampler_measure(const struct core *core, const struct probe *table, struct costs *costs);

/* After over before, for a row that both have measured. */
struct estimate sampler_compare(const struct probe *table, size_t row, const struct costs *before,
                                const struct costs *after);
