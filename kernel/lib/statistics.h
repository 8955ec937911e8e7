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

/* A ratio for people, to two places; "-" if `divisor` is 0. */
struct ratio_text {
    char number[24];
};
struct ratio_text statistics_ratio(uint64_t dividend, uint64_t divisor);
