/* The table of strategies, and the predecessor that each gives to every CPU. */
#include "smp/strategy.h"

#include "kernel/lib/bytes.h"

static const struct strategy rows[] = {
    [STRATEGY_SERIAL] = {.scope = LEVEL_SYSTEM, .width = 1},
    [STRATEGY_PARALLEL] = {.scope = LEVEL_SYSTEM},
    [STRATEGY_LEAD] = {.scope = LEVEL_SYSTEM, .lead = true},
    [STRATEGY_PACKAGE] = {.scope = LEVEL_PACKAGE, .width = 1},
};

struct strategy strategy_for(enum strategy_name name, uint32_t width)
{
    struct strategy strategy = rows[name];
    if (width)
        strategy.width = width;
    return strategy;
}

/*
 * Rank r follows rank r - width. A shared count of finished cores would let a fast core overtake
 * a slow one, but every core would write that line while all the others polled it.
 */
static size_t rank_before(const struct strategy *strategy, size_t rank)
{
    if (strategy->width && rank >= strategy->width)
        return rank - strategy->width;
    return strategy->lead && rank ? 0 : STRATEGY_NONE;
}

void strategy_order(const struct strategy *strategy, size_t *predecessors, size_t *scratch)
{
    enum topology_level lane = (enum topology_level)larger(strategy->scope, strategy->reach);
    size_t *last_thread_of_rank = scratch;
    size_t rank = 0;
    size_t end_of_first_core = STRATEGY_NONE;
    for (size_t position = 0; position < cpus.threads; position++) {
        /* Cores within one reach share a rank, since the first one's write reaches them all. */
        if (cpus_is_first_of(position, strategy->reach)) {
            rank = cpus_is_first_of(position, lane) ? 0 : rank + 1;
            size_t before = rank_before(strategy, rank);
            predecessors[position] = before == STRATEGY_NONE ? before : last_thread_of_rank[before];
            end_of_first_core = STRATEGY_NONE;
        } else if (cpus_is_first_of(position, LEVEL_CORE) && !strategy->width) {
            end_of_first_core = smaller(end_of_first_core, position - 1);
            predecessors[position] = end_of_first_core;
        } else {
            predecessors[position] = position - 1;
        }
        last_thread_of_rank[rank] = position;
    }
}
