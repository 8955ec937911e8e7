/* The ways of running two shares of work on one core. */
#pragma once

#include <stdbool.h>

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
    SCHEDULE_FREE, /* each thread does its share as it likes; the only one without SMT */
    SCHEDULE_GANG,
    SCHEDULE_LEAD_ALONE,
    SCHEDULE_ADAPTIVE,
};

extern const struct policy_row {
    const char *name;
    enum schedule schedule;
    bool flushes;
} policies[POLICY_COUNT];
