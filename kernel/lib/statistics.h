/* The arithmetic on measurements. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct spread {
    uint64_t min, median, p99;
    size_t samples;
};

/* Sorts at least one sample, and takes `overhead` off each figure, down to 0. By nearest rank. */
struct spread statistics_spread(uint64_t *samples, size_t count, uint64_t overhead);

/* A ratio for people, to two places; "-" if `divisor` is 0. */
struct ratio_text {
    char number[24];
};
struct ratio_text statistics_ratio(uint64_t dividend, uint64_t divisor);

/* From here on, figures are in thousandths. */
#define UNIT UINT64_C(1000)

/* With up to three places. */
struct ratio_text statistics_decimal(uint64_t value, unsigned places);

/* Of the lowest quarter, since a disturbance only adds time. Sorts the samples. */
uint64_t statistics_lower_mean(uint64_t *samples, size_t count);

/* How far the larger of two positive values is above the smaller, as a fraction. */
uint64_t statistics_distance(uint64_t a, uint64_t b);

enum {
    SERIES_KEPT = 9,
};

/* One quantity, by its least disturbed series. */
struct figure {
    struct series {
        uint64_t value; /* positive */
        uint64_t gauge; /* positive; the lower, the less the series was disturbed */
    } series[SERIES_KEPT];
    size_t count;
    /* For what is not latency-bound: some of its disturbances show only in its own time. */
    bool prefers_fast;
};

void statistics_add(struct figure *figure, struct series series);

struct estimate {
    uint64_t value;
    uint64_t noise; /* a fraction of it */
};

/* All that a verdict needs of a figure. */
struct reading {
    uint64_t value, noise, gauge;
    uint64_t period; /* of the clock, for cycles that do not all follow it; else 0 */
    bool is_chain;   /* latency-bound, so it hardly feels what else runs on the core */
};

/* The medians of at least one series. The noise is their range, of five or more less the ends. */
struct reading statistics_read(const struct figure *figure);

/* After over before. The noise takes in whatever else differed between the two. */
struct estimate statistics_compare(struct reading before, struct reading after);

enum verdict {
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_SAME,
    VERDICT_UNSURE,
};

/* A ratio of times has moved if it is past both its noise and 5%. */
enum verdict statistics_verdict(struct estimate ratio);

const char *statistics_verdict_name(enum verdict verdict);

static inline bool statistics_has_moved(enum verdict verdict)
{
    return verdict == VERDICT_SLOWER || verdict == VERDICT_FASTER;
}
