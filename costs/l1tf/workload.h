/*
 * The guest's work. A share is a series of slices, each some steps and then one port read. Rates
 * are exits a second of one thread's guest time, at its speed with a busy sibling.
 */
#pragma once

#include <stddef.h>

#include "costs/working_set.h"

enum {
    WORKLOAD_LIMIT = 11,
    WORKLOAD_PHASE_LIMIT = 5,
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

/* Steps spread evenly over slices. `slices` is at most `steps`. */
struct phase {
    uint32_t slices, steps;
};

struct workload {
    enum workload_kind kind;
    uint64_t rate; /* 0 if it varies */
    struct phase phases[WORKLOAD_PHASE_LIMIT];
};

/*
 * Fills `workloads` for a guest of that speed, and gives their number. Compute, the sweep and pio
 * come first, by rising rate. The sweep stops short of pio's rate.
 */
size_t workload_plan(uint64_t steps_per_second, struct workload workloads[WORKLOAD_LIMIT]);

const char *workload_name(const struct workload *workload);

/*
 * How early an exit comes, by less than a period. Only the second share has jitter. Without it the
 * two shares would exit in lockstep, unlike unrelated guests, and one pause would serve both.
 */
uint32_t workload_jitter(unsigned share, uint32_t exit_number, uint32_t period);

struct workload_cursor {
    const struct workload *workload;
    unsigned share;
    unsigned phase;
    uint32_t slice, steps; /* given so far in this phase */
};

/* The length of the next slice, or 0 after the last. */
uint32_t workload_next_slice(struct workload_cursor *cursor);

struct workload_outcome {
    uint64_t steps, reads;
    uint64_t checksum[3];
};

/* The guest's expected result, computed on the host. */
struct workload_outcome workload_expect(const struct workload *workload, unsigned share);
