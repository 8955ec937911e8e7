/* What changed between two `costs` steps on one core. */
#pragma once

#include "costs/sampler.h"

struct measurement {
    unsigned step;
    char suffix[16]; /* of every name; empty except on a hybrid's second kind of core */
    struct costs costs;
};

/* Logs an `impact` for each probe and says what moved. Gives a bit for each row that did. */
uint64_t impact_report(const struct measurement *before, const struct measurement *after);

/* Logs `speed`, the core's clock. `before` may be NULL. */
void impact_report_clock(const struct measurement *before, const struct measurement *after);
