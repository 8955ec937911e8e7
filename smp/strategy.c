/* The table of strategies, and the predecessor that each gives to every CPU. */
#include "smp/strategy.h"

#include "kernel/lib/bytes.h"

#define NO_WAVE UINT32_MAX

static const struct strategy rows[] = {
    [STRATEGY_SERIAL] = {.scope = LEVEL_SYSTEM, .width = 1},
    [STRATEGY_PARALLEL] = {.scope = LEVEL_SYSTEM},
    [STRATEGY_LEAD] = {.scope = LEVEL_SYSTEM, .lead = true},
    [STRATEGY_PACKAGE] = {.scope = LEVEL_PACKAGE, .width = 1},
    [STRATEGY_RAMP] = {.scope = LEVEL_SYSTEM, .in_waves = true},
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

static void order_lanes(const struct strategy *strategy, struct turn *turns,
                        size_t *last_thread_of_rank)
{
    enum topology_level lane = (enum topology_level)larger(strategy->scope, strategy->reach);
    size_t rank = 0;
    size_t end_of_first_core = STRATEGY_NONE;
    for (size_t position = 0; position < cpus.threads; position++) {
        /* Cores within one reach share a rank, since the first one's write reaches them all. */
        if (cpus_is_first_of(position, strategy->reach)) {
            rank = cpus_is_first_of(position, lane) ? 0 : rank + 1;
            size_t before = rank_before(strategy, rank);
            turns[position].predecessor =
                before == STRATEGY_NONE ? before : last_thread_of_rank[before];
            end_of_first_core = STRATEGY_NONE;
        } else if (cpus_is_first_of(position, LEVEL_CORE) && !strategy->width) {
            end_of_first_core = smaller(end_of_first_core, position - 1);
            turns[position].predecessor = end_of_first_core;
        } else {
            turns[position].predecessor = position - 1;
        }
        last_thread_of_rank[rank] = position;
    }
}

/* Goes round from the last position to the first. */
static size_t start_of_next(size_t position, enum topology_level level)
{
    do
        position = position + 1 < cpus.threads ? position + 1 : 0;
    while (!cpus_is_first_of(position, level));
    return position;
}

/* 1, 1, 2, 4 and so on. A wave takes the rest too, unless that would make a wider one. */
static size_t width_of(unsigned wave, size_t cores_left)
{
    if (!wave)
        return 1;
    size_t width = (size_t)1 << (wave - 1);
    return cores_left <= 2 * width ? cores_left : width;
}

/*
 * An odd wave stays in one package while that has cores left, and an even one goes round the
 * packages. On two, waves 3 and 4 are then 4 and 4 + 4 cores: what the first adds to a lone load
 * is contention within a package, and what the second adds to that is contention between them.
 */
void strategy_assign_waves(void)
{
    for (size_t position = 0; position < cpus.threads; position++)
        cpus.by_topology[position]->wave = NO_WAVE;
    size_t position = 0;
    for (size_t wave = 0, left = cpus.cores; left; wave++) {
        for (size_t wanted = width_of((unsigned)wave, left); wanted; wanted--, left--) {
            while (cpus.by_topology[position]->wave != NO_WAVE)
                position = start_of_next(position, LEVEL_CORE);
            size_t thread = position;
            do
                cpus.by_topology[thread++]->wave = (unsigned)wave;
            while (thread < cpus.threads && !cpus_is_first_of(thread, LEVEL_CORE));
            if (wave % 2 == 0 || wanted == 1)
                position = start_of_next(position, LEVEL_PACKAGE);
        }
    }
}

/* The last threads of a wave's cores are a list of peers, and the next wave follows its head. */
static void order_waves(struct turn *turns, size_t *head_of_wave)
{
    for (size_t wave = 0; wave < cpus.cores; wave++)
        head_of_wave[wave] = STRATEGY_NONE;
    for (size_t position = 0; position < cpus.threads; position++) {
        if (!cpus_is_first_of((position + 1) % cpus.threads, LEVEL_CORE))
            continue;
        size_t *head = &head_of_wave[cpus.by_topology[position]->wave];
        turns[position].peer = *head;
        *head = position;
    }
    for (size_t position = 0; position < cpus.threads; position++) {
        unsigned wave = cpus.by_topology[position]->wave;
        if (!cpus_is_first_of(position, LEVEL_CORE))
            turns[position].predecessor = position - 1;
        else if (wave)
            turns[position].predecessor = head_of_wave[wave - 1];
    }
}

void strategy_order(const struct strategy *strategy, struct turn *turns, size_t *scratch)
{
    for (size_t position = 0; position < cpus.threads; position++)
        turns[position] = (struct turn){STRATEGY_NONE, STRATEGY_NONE};
    if (strategy->in_waves)
        order_waves(turns, scratch);
    else
        order_lanes(strategy, turns, scratch);
}
