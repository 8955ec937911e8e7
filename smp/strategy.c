#include "smp/strategy.h"

static const struct strategy rows[] = {
    [MODE_SERIAL] = {.scope = LEVEL_SYSTEM, .width = 1},
    [MODE_PARALLEL] = {.scope = LEVEL_SYSTEM},
    [MODE_LEAD] = {.scope = LEVEL_SYSTEM, .lead = true},
    [MODE_PACKAGE] = {.scope = LEVEL_PACKAGE, .width = 1},
    [MODE_EMPTY] = {.scope = LEVEL_SYSTEM},
    [MODE_INSPECT] = {.scope = LEVEL_SYSTEM},
};

struct strategy strategy_for(enum mode mode, uint32_t width)
{
    struct strategy strategy = rows[mode];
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
    return strategy->lead && rank ? 0 : STRATEGY_NO_ONE;
}

void strategy_order(const struct strategy *strategy, size_t *predecessors, size_t *scratch)
{
    size_t *last_thread_of_rank = scratch;
    size_t rank = 0;
    size_t first_rank_in_reach = 0;
    for (size_t position = 0; position < cpus.threads; position++) {
        if (!cpus_begins(position, LEVEL_CORE)) {
            predecessors[position] = position - 1;
            last_thread_of_rank[rank] = position;
            continue;
        }
        rank = cpus_begins(position, strategy->scope) ? 0 : rank + 1;
        last_thread_of_rank[rank] = position;

        size_t before = rank_before(strategy, rank);
        if (cpus_begins(position, strategy->reach))
            first_rank_in_reach = rank;
        else if (!strategy->width)
            before = first_rank_in_reach;
        predecessors[position] = before == STRATEGY_NO_ONE ? before : last_thread_of_rank[before];
    }
}
