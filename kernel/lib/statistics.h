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
    SERIES_LIMIT = 40,
};

/* One quantity, measured in at least one series. */
struct figure {
    struct series {
        uint64_t value;       /* positive */
        uint64_t gauge;       /* positive; the lower, the less the series was disturbed */
        uint64_t least_noise; /* the fraction that the method cannot resolve */
    } series[SERIES_LIMIT];
    size_t count;
};

struct estimate {
    uint64_t value;
    uint64_t noise; /* a fraction of it */
};

/* The median of the least disturbed series, and the interquartile range of all. */
struct estimate statistics_estimate(const struct figure *figure);

/*
 * After over before, from the fastest series: for a quantity that a disturbance only adds to. If
 * the quantity `follows_gauge`, the noise grows by how far their gauges differ.
 */
struct estimate statistics_compare_fastest(const struct figure *before, const struct figure *after,
                                           bool follows_gauge);

/* The same from all pairs of series: for a quantity that can be disturbed either way. */
struct estimate statistics_compare_medians(const struct figure *before, const struct figure *after);

enum verdict {
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_SAME,
    VERDICT_UNSURE,
};

/* A ratio of times has moved if it is past both its noise and 5%. */
enum verdict statistics_verdict(struct estimate ratio);

static inline bool statistics_has_moved(enum verdict verdict)
{
    return verdict == VERDICT_SLOWER || verdict == VERDICT_FASTER;
}
