/* Which core goes after which. A strategy is a row; the engine only follows the result. */
#pragma once

#include "smp/cpus.h"

#define STRATEGY_NONE SIZE_MAX

enum strategy_name {
    STRATEGY_SERIAL,
    STRATEGY_PARALLEL,
    STRATEGY_LEAD,
    STRATEGY_PACKAGE,
    STRATEGY_RAMP,
};

struct strategy {
    enum topology_level scope; /* cores that share it form a lane */
    uint32_t width;            /* cores of a lane that work at once; 0 for all */
    bool lead;                 /* a lane's first core works alone */
    bool in_waves; /* a core follows the whole wave before its own; then only this counts */
    /* One core's write also reaches the others that share this level, so they go after it. */
    enum topology_level reach;
};

/* `width` overrides the row's, unless it is 0. */
struct strategy strategy_for(enum strategy_name name, uint32_t width);

/* Once, when every CPU is online: sets each one's `wave`. */
void strategy_assign_waves(void);

/* One CPU's, as positions of cpus.by_topology or STRATEGY_NONE. */
struct turn {
    size_t predecessor; /* must finish first */
    size_t peer;        /* whoever follows this CPU follows that one too */
};

/*
 * Fills in a turn for each position. A sibling follows the thread before it, and a core has
 * finished when its last thread has. `scratch` has room for a position for each core.
 */
void strategy_order(const struct strategy *strategy, struct turn *turns, size_t *scratch);
