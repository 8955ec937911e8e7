/* The arithmetic on measurements. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct spread {
    uint64_t min, median, p99;
    size_t samples;
};

/* Sorts at least one sample, and takes `overhead` off each figure, down to 0. By nearest rank. */
struct spread statistics_spread(uint64_t *samples, size_t count, uint64_t overhead);

/* What the same work took under two policies, at one exit rate. */
struct contest {
    uint64_t rate;
    uint64_t steps; /* the work, which may differ from rate to rate */
    uint64_t gang_ticks, smt_off_ticks;
};

#define CROSSOVER_NEVER UINT64_MAX
#define CROSSOVER_ALWAYS 0

/*
 * The rate at which smt-off overtakes gang, from contests in order of rising rate. A win that the
 * next contest takes back is noise.
 */
uint64_t statistics_crossover(const struct contest *contests, size_t count);

/* A ratio for people, to two places; "-" if `divisor` is 0. */
struct ratio_text {
    char number[24];
};
struct ratio_text statistics_ratio(uint64_t dividend, uint64_t divisor);
