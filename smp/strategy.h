/* Which core goes after which. A strategy is a row; the engine only follows the result. */
#pragma once

#include "smp/cpus.h"

#define STRATEGY_NONE SIZE_MAX

enum strategy_name {
    STRATEGY_SERIAL,
    STRATEGY_PARALLEL,
    STRATEGY_LEAD,
    STRATEGY_PACKAGE,
};

struct strategy {
    enum topology_level scope; /* cores that share it form a lane */
    uint32_t width;            /* cores of a lane that work at once; 0 for all */
    bool lead;                 /* a lane's first core works alone */
    /* One core's write also reaches the others that share this level, so they go after it. */
    enum topology_level reach;
};

/* `width` overrides the row's, unless it is 0. */
struct strategy strategy_for(enum strategy_name name, uint32_t width);

/*
 * For each position of cpus.by_topology, the earlier position that must finish first. A sibling
 * follows the thread before it, and a core has finished when its last thread has. `scratch` has
 * room for a position for each core.
 */
void strategy_order(const struct strategy *strategy, size_t *predecessors, size_t *scratch);
