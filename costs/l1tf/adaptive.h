/* The adaptive policy's choice between gang and smt-off. Rates are exits a second of guest time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct adaptive {
    uint64_t threshold;
    uint64_t steps_per_second;

    bool smt_off;
    unsigned to_smt_off, to_gang;
    uint64_t window_exits, window_steps; /* the totals when this window began */
};

/*
 * Takes running totals, and gives `smt_off`. That turns on above the threshold, and off below half
 * of it: a thread alone works up to twice as fast, which must not look like a fall in the rate.
 */
bool adaptive_observe(struct adaptive *adaptive, uint64_t exits, uint64_t steps);
