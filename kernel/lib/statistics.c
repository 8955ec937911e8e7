/* Percentiles, ratios and verdicts, in integers. */
#include "kernel/lib/statistics.h"

#include "kernel/lib/bytes.h"
#include "kernel/lib/text.h"

#define SMALLEST_CHANGE (UNIT / 20)
#define LIKE_GAUGES (UNIT / 20)
/* A ratio's noise, in interquartile ranges of its pairs. `make bench-probes` tries the choice. */
#define NOISE_RANGES (UNIT * 5 / 4)
/* One series shows no spread, so this stands in for it, shrinking as more take part. */
#define NOISE_OF_ONE_SERIES (UNIT / 4)

/* A Shell sort with Knuth's gaps. */
static void sort(uint64_t *values, size_t count)
{
    size_t gap = 1;
    while (gap < count / 3)
        gap = 3 * gap + 1;
    for (; gap; gap /= 3) {
        for (size_t i = gap; i < count; i++) {
            uint64_t value = values[i];
            size_t place = i;
            for (; place >= gap && values[place - gap] > value; place -= gap)
                values[place] = values[place - gap];
            values[place] = value;
        }
    }
}

static uint64_t excess(uint64_t value, uint64_t over)
{
    return value - smaller(value, over);
}

static uint64_t percentile(const uint64_t *sorted, size_t count, size_t percent)
{
    return sorted[(count * percent + 99) / 100 - 1];
}

struct spread statistics_spread(uint64_t *samples, size_t count, uint64_t overhead)
{
    sort(samples, count);
    return (struct spread){
        .min = excess(samples[0], overhead),
        .median = excess(percentile(samples, count, 50), overhead),
        .p99 = excess(percentile(samples, count, 99), overhead),
        .samples = count,
    };
}

struct ratio_text statistics_ratio(uint64_t dividend, uint64_t divisor)
{
    struct ratio_text text = {"-"};
    if (divisor) {
        uint64_t hundredths = (dividend * 100 + divisor / 2) / divisor;
        text_format(text.number, sizeof(text.number), "%lu.%02lu", hundredths / 100,
                    hundredths % 100);
    }
    return text;
}

struct ratio_text statistics_decimal(uint64_t value, unsigned places)
{
    static const uint64_t steps[] = {UNIT, UNIT / 10, UNIT / 100, 1};
    places = (unsigned)smaller(places, COUNT_OF(steps) - 1);
    value += steps[places] / 2;
    struct ratio_text result;
    struct text text = text_in(result.number, sizeof(result.number));
    text_add(&text, "%lu%s", value / UNIT, places ? "." : "");
    for (unsigned place = 1; place <= places; place++)
        text_add(&text, "%lu", value / steps[place] % 10);
    return result;
}

uint64_t statistics_lower_mean(uint64_t *samples, size_t count)
{
    sort(samples, count);
    size_t half = (count + 1) / 2;
    uint64_t sum = 0;
    for (size_t i = 0; i < half; i++)
        sum += samples[i];
    return half ? sum * UNIT / half : 0;
}

uint64_t statistics_distance(uint64_t a, uint64_t b)
{
    return larger(a, b) * UNIT / smaller(a, b) - UNIT;
}

/* Rounded, and never 0. */
static uint64_t ratio_of(uint64_t after, uint64_t before)
{
    return larger((after * UNIT + before / 2) / before, 1);
}

static struct estimate median_and_range(uint64_t *values, size_t count)
{
    sort(values, count);
    return (struct estimate){
        percentile(values, count, 50),
        statistics_distance(percentile(values, count, 25), percentile(values, count, 75)),
    };
}

static uint64_t least_noise(const struct figure *figure)
{
    uint64_t values[SERIES_LIMIT] = {0};
    for (size_t i = 0; i < figure->count; i++)
        values[i] = figure->series[i].least_noise;
    return statistics_spread(values, figure->count, 0).median;
}

static void copy_values(const struct figure *figure, uint64_t *values)
{
    for (size_t i = 0; i < figure->count; i++)
        values[i] = figure->series[i].value;
}

struct estimate statistics_estimate(const struct figure *figure)
{
    uint64_t values[SERIES_LIMIT] = {0};
    copy_values(figure, values);
    struct estimate estimate = median_and_range(values, figure->count);
    estimate.noise = larger(estimate.noise, least_noise(figure));
    return estimate;
}

static uint64_t nearest_gauges(const struct figure *before, const struct figure *after)
{
    uint64_t nearest = UINT64_MAX;
    for (size_t i = 0; i < before->count; i++) {
        for (size_t j = 0; j < after->count; j++)
            nearest = smaller(nearest,
                              statistics_distance(before->series[i].gauge, after->series[j].gauge));
    }
    return nearest;
}

static bool are_alike(const struct series *a, const struct series *b, uint64_t nearest)
{
    return statistics_distance(a->gauge, b->gauge) <= nearest + LIKE_GAUGES;
}

static size_t count_paired(const struct figure *own, const struct figure *other, uint64_t nearest)
{
    size_t count = 0;
    for (size_t i = 0; i < own->count; i++) {
        bool is_paired = false;
        for (size_t j = 0; j < other->count; j++)
            is_paired |= are_alike(&own->series[i], &other->series[j], nearest);
        count += is_paired;
    }
    return count;
}

struct estimate statistics_compare(const struct figure *before, const struct figure *after,
                                   bool follows_gauge)
{
    static uint64_t ratios[SERIES_LIMIT * SERIES_LIMIT];
    uint64_t nearest = nearest_gauges(before, after);
    size_t count = 0;
    for (const struct series *old = before->series; old < before->series + before->count; old++) {
        for (const struct series *new = after->series; new < after->series + after->count; new ++) {
            if (are_alike(old, new, nearest))
                ratios[count++] = ratio_of(new->value, old->value);
        }
    }
    struct estimate ratio = median_and_range(ratios, count);
    ratio.noise =
        larger(ratio.noise * NOISE_RANGES / UNIT, larger(least_noise(before), least_noise(after)));
    if (!follows_gauge)
        return ratio;
    ratio.noise += NOISE_OF_ONE_SERIES / larger(1, smaller(count_paired(before, after, nearest),
                                                           count_paired(after, before, nearest)));
    if (nearest > 2 * LIKE_GAUGES)
        ratio.noise = (UNIT + ratio.noise) * (UNIT + nearest) / UNIT - UNIT;
    return ratio;
}

/* The 10th percentile of the series, and how far the 25th lies above it. */
static struct estimate fastest_series(const struct figure *figure)
{
    uint64_t values[SERIES_LIMIT] = {0};
    copy_values(figure, values);
    sort(values, figure->count);
    uint64_t value = larger(percentile(values, figure->count, 10), 1);
    uint64_t range = excess(percentile(values, figure->count, 25), value) * UNIT / value;
    return (struct estimate){value, larger(range, least_noise(figure))};
}

struct estimate statistics_compare_fastest(const struct figure *before, const struct figure *after)
{
    struct estimate old = fastest_series(before), new = fastest_series(after);
    return (struct estimate){ratio_of(new.value, old.value), larger(old.noise, new.noise)};
}

enum verdict statistics_verdict(struct estimate ratio)
{
    if (statistics_distance(ratio.value, UNIT) > larger(ratio.noise, SMALLEST_CHANGE))
        return ratio.value > UNIT ? VERDICT_SLOWER : VERDICT_FASTER;
    return ratio.noise <= SMALLEST_CHANGE ? VERDICT_SAME : VERDICT_UNSURE;
}
