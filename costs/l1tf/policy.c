/* The table of policies, and the crossover rate at which `adaptive` switches. */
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

#define FRACTION_BITS 16

static bool smt_off_wins(const struct rate_point *point)
{
    return point->smt_off_ticks < point->gang_ticks;
}

/* The difference in ticks per step, in fixed point. */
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
