/* The ways of running two shares of work on one core, and the rate at which smt-off wins. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum policy {
    POLICY_NONE,
    POLICY_FLUSH,
    POLICY_GANG,
    POLICY_GANG_FLUSH,
    POLICY_SMT_OFF,
    POLICY_ADAPTIVE,
    POLICY_COUNT,
};

enum schedule {
    SCHEDULE_FREE, /* the threads run independently; the only schedule without SMT */
    SCHEDULE_GANG,
    SCHEDULE_LEAD_ALONE,
    SCHEDULE_ADAPTIVE,
};

extern const struct policy_row {
    const char *name;
    enum schedule schedule;
    bool flushes;
} policies[POLICY_COUNT];

/* What the same work took under two policies, at one exit rate. */
struct rate_point {
    uint64_t rate;
    uint64_t steps; /* the work, which may differ from rate to rate */
    uint64_t gang_ticks, smt_off_ticks;
};

#define CROSSOVER_NEVER UINT64_MAX
#define CROSSOVER_ALWAYS 0

/*
 * The rate at which smt-off overtakes gang, from points in order of rising rate. A win counts
 * only if smt-off also wins at the next point.
 */
uint64_t policy_crossover(const struct rate_point *points, size_t count);
