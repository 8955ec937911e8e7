/*
 * How `adaptive` follows the exit rate: a leaky bucket for each share, which its exits fill and its
 * steps drain. SMT goes off when either bucket overflows, and on again when both are empty.
 *
 * With SMT on, a bucket drains at the threshold rate. With SMT off an exit counts double, so it
 * empties only below half of that rate. Time is counted in steps, because a thread that has the
 * core to itself works faster, and that must not look like a change in the rate.
 */
#pragma once

#include "costs/l1tf/policy.h"
#include "kernel/lib/bytes.h"

/*
 * A bucket holds 1 ms of steps, within these bounds. A deeper one reacts late, and a shallower one
 * mistakes noise for a change of rate.
 */
enum {
    BUCKET_DEPTHS_PER_SECOND = 1000,
    BUCKET_MIN_EXITS = 4,
    BUCKET_MAX_EXITS = 16,
};

/* All in steps. `steps`, below, is the share's running total. */
struct bucket {
    /* The level is `depth - (steps - full_at)`, so draining takes no instructions. */
    int64_t full_at;
    int64_t depth;
    int64_t exit_with_smt, exit_without_smt; /* what one exit adds */
};

/* Empty. With CROSSOVER_NEVER it never overflows, and with CROSSOVER_ALWAYS it never empties. */
static inline struct bucket bucket_create(uint64_t threshold, uint64_t steps_per_second)
{
    if (threshold == CROSSOVER_NEVER)
        return (struct bucket){0};
    uint64_t interval =
        threshold == CROSSOVER_ALWAYS ? UINT32_MAX : (steps_per_second + threshold - 1) / threshold;
    uint64_t exits =
        smaller(larger(threshold / BUCKET_DEPTHS_PER_SECOND, BUCKET_MIN_EXITS), BUCKET_MAX_EXITS);
    int64_t exit = (int64_t)interval, depth = (int64_t)(exits * interval);
    return (struct bucket){-depth, depth, exit, 2 * exit};
}

static inline int64_t bucket_level(const struct bucket *bucket, uint64_t steps)
{
    int64_t level = bucket->depth - ((int64_t)steps - bucket->full_at);
    return level > 0 ? level : 0;
}

/* Keeps the level from going negative, which would delay the next overflow. */
static inline void bucket_clamp(struct bucket *bucket, uint64_t steps)
{
    if (bucket->full_at < (int64_t)steps - bucket->depth)
        bucket->full_at = (int64_t)steps - bucket->depth;
}

/* Counts an exit with SMT on. */
static inline bool bucket_overflows(struct bucket *bucket, uint64_t steps)
{
    bucket->full_at += bucket->exit_with_smt;
    bucket_clamp(bucket, steps);
    return bucket->full_at > (int64_t)steps;
}

/* Counts an exit with SMT off. Exits are then at their most frequent, and the bucket full. */
static inline bool bucket_empties(struct bucket *bucket, uint64_t steps)
{
    bucket->full_at += bucket->exit_without_smt;
    if (__builtin_expect(bucket->full_at >= (int64_t)steps, 1)) {
        bucket->full_at = (int64_t)steps;
        return false;
    }
    bucket_clamp(bucket, steps);
    return !bucket_level(bucket, steps);
}
