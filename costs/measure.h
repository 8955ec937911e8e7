/* Times a range of the rows of probes.h on one core. */
#pragma once

#include "costs/core.h"
#include "costs/probes.h"
#include "costs/sampler.h"

/* What the log says of a row, besides what its verdict rests on. */
struct detail {
    bool is_listed;       /* a form has records of its own */
    unsigned operations;  /* in one sample */
    struct figure cycles; /* of one operation; of a refill, without the warm walk */
    struct spread spread; /* of a probe's samples, in ticks, without the overhead of measuring */
};

struct measurement {
    unsigned step;
    size_t first, end; /* its rows */
    char suffix[16];   /* of every name; empty except on a hybrid's second kind of core */
    struct controls controls;
    struct figure period; /* of the core's clock, in ticks */
    uint64_t unrest;      /* the least noise that the step as a whole allows for any row */
    struct cost *costs;   /* these two by row */
    struct detail *details;
};

/* From the boot CPU. `before` may be NULL. On a hybrid it takes half of the time. */
void measure_rows(const struct core *core, struct measurement *now,
                  const struct measurement *before, uint64_t limit_ms);

/* Room for a number for each row, which lasts until the next measurement. */
uint64_t *measure_scratch(void);
