/*
 * The guest's work. A share is a series of slices, each some steps and then one port read. Rates
 * are exits a second of one thread's guest time, at the pace it keeps beside a working sibling.
 */
#pragma once

#include <stddef.h>

#include "costs/working_set.h"

enum {
    WORKLOAD_LIMIT = 11,
    WORKLOAD_STRETCH_LIMIT = 5,
    WORKLOAD_GUEST_MS = 12,
    WORKLOAD_TIMER_US = 25,
};

enum workload_kind {
    WORKLOAD_COMPUTE,
    WORKLOAD_SWEEP,
    WORKLOAD_PIO,
    WORKLOAD_TIMER,
    WORKLOAD_BURST,
};

/* Steps spread evenly over slices, of which there are never more. */
struct stretch {
    uint32_t slices, steps;
};

struct workload {
    enum workload_kind kind;
    uint64_t rate; /* 0 if it varies */
    struct stretch stretches[WORKLOAD_STRETCH_LIMIT];
};

/*
 * Fills `workloads` for a guest of that pace, and gives their number. Compute, the sweep and pio
 * come first, by rising rate. The sweep stops short of pio's rate.
 */
size_t workload_plan(uint64_t steps_per_second, struct workload workloads[WORKLOAD_LIMIT]);

const char *workload_name(const struct workload *workload);

/*
 * By how much, less than a period, an exit comes early. The second share's exits are scattered so,
 * like an unrelated guest's: two steady beats can fall into step, and one pause then serves both.
 */
uint32_t workload_earliness(unsigned share, uint32_t exit_number, uint32_t period);

struct workload_cursor {
    const struct workload *workload;
    unsigned share;
    unsigned stretch;
    uint32_t slice, steps; /* given so far in this stretch */
};

/* The length of the next slice, or 0 after the last. */
uint32_t workload_next_slice(struct workload_cursor *cursor);

struct workload_outcome {
    uint64_t steps, reads;
    uint64_t checksum[3];
};

/* What the guest must end with, worked out without it. */
struct workload_outcome workload_expect(const struct workload *workload, unsigned share);
