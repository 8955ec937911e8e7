/* The table of policies, `adaptive`'s switch, and the crossover rate that it switches at. */
#include "costs/l1tf/policy.h"

#include "kernel/lib/bytes.h"

const struct policy_row policies[POLICY_COUNT] = {
    [POLICY_NONE] = {"none", SCHEDULE_FREE, false},
    [POLICY_FLUSH] = {"flush", SCHEDULE_FREE, true},
    [POLICY_GANG] = {"gang", SCHEDULE_GANG, false},
    [POLICY_GANG_FLUSH] = {"gang-flush", SCHEDULE_GANG, true},
    [POLICY_SMT_OFF] = {"smt-off", SCHEDULE_LEAD_ALONE, false},
    [POLICY_ADAPTIVE] = {"adaptive", SCHEDULE_ADAPTIVE, false},
};

/* A window ends at whichever comes first, so that a storm and a lull are both seen soon. */
enum {
    WINDOW_EXITS = 32,
    WINDOWS_PER_SECOND = 1000,
};

bool adaptive_observe(struct adaptive *adaptive, uint64_t exits, uint64_t steps)
{
    uint64_t new_exits = exits - adaptive->window_exits;
    uint64_t new_steps = steps - adaptive->window_steps;
    if (new_exits < WINDOW_EXITS && new_steps * WINDOWS_PER_SECOND < adaptive->steps_per_second)
        return adaptive->smt_off;
    adaptive->window_exits = exits;
    adaptive->window_steps = steps;

    uint64_t rate = new_exits * adaptive->steps_per_second / larger(new_steps, 1);
    if (!adaptive->smt_off && rate > adaptive->threshold) {
        adaptive->smt_off = true;
        adaptive->to_smt_off++;
    } else if (adaptive->smt_off && rate < adaptive->threshold / 2) {
        adaptive->smt_off = false;
        adaptive->to_gang++;
    }
    return adaptive->smt_off;
}

#define FRACTION_BITS 16

static bool smt_off_wins(const struct rate_point *point)
{
    return point->smt_off_ticks < point->gang_ticks;
}

/* The winner's lead for each step of work. */
static uint64_t margin(const struct rate_point *point)
{
    uint64_t ticks = larger(point->gang_ticks, point->smt_off_ticks) -
                     smaller(point->gang_ticks, point->smt_off_ticks);
    return (ticks << FRACTION_BITS) / larger(point->steps, 1);
}

/* Each exit costs a fixed time, so the margin is a straight line in the rate. */
static uint64_t interpolate(const struct rate_point *lost, const struct rate_point *won)
{
    uint64_t whole = larger(margin(lost) + margin(won), 1);
    uint64_t span = won->rate - lost->rate;
    uint64_t part = margin(lost);
    for (; whole > UINT32_MAX; whole /= 2)
        part /= 2;
    return lost->rate + span / whole * part + span % whole * part / whole;
}

uint64_t policy_crossover(const struct rate_point *points, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (smt_off_wins(&points[i]) && (i + 1 == count || smt_off_wins(&points[i + 1])))
            return i ? interpolate(&points[i - 1], &points[i]) : CROSSOVER_ALWAYS;
    }
    return CROSSOVER_NEVER;
}
