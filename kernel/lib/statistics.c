/* Percentiles, ratios and verdicts, in integers. */
#include "kernel/lib/statistics.h"

#include "kernel/lib/bytes.h"
#include "kernel/lib/text.h"

#define SMALLEST_CHANGE (UNIT / 20)
#define LIKE_GAUGES (UNIT / 20)
/*
 * A ratio's noise is NOISE_RANGES times a range: that of the FASTEST_SERIES, or the interquartile
 * one. `make bench-probes` tries the choice.
 */
#define NOISE_RANGES (UNIT * 5 / 4)
#define FASTEST_SERIES (SERIES_LIMIT / 5)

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
    size_t quarter = (count + 3) / 4;
    uint64_t sum = 0;
    for (size_t i = 0; i < quarter; i++)
        sum += samples[i];
    return quarter ? sum * UNIT / quarter : 0;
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

struct ranked {
    uint64_t values[SERIES_LIMIT]; /* rising */
    struct spread gauges;
    uint64_t gauge_of_fastest, least_noise;
};

static struct ranked rank(const struct figure *figure)
{
    struct ranked ranked = {0};
    uint64_t gauges[SERIES_LIMIT] = {0}, least_noises[SERIES_LIMIT] = {0};
    size_t fastest = 0, i = 0;
    do {
        ranked.values[i] = figure->series[i].value;
        gauges[i] = figure->series[i].gauge;
        least_noises[i] = figure->series[i].least_noise;
        if (ranked.values[i] < ranked.values[fastest])
            fastest = i;
    } while (++i < figure->count);
    sort(ranked.values, figure->count);
    ranked.gauges = statistics_spread(gauges, figure->count, 0);
    ranked.gauge_of_fastest = figure->series[fastest].gauge;
    ranked.least_noise = statistics_spread(least_noises, figure->count, 0).median;
    return ranked;
}

struct estimate statistics_estimate(const struct figure *figure)
{
    struct ranked all = rank(figure);
    uint64_t quietest[SERIES_LIMIT] = {0};
    size_t count = 0;
    for (size_t i = 0; i < figure->count; i++) {
        if (statistics_distance(figure->series[i].gauge, all.gauges.min) <= LIKE_GAUGES)
            quietest[count++] = figure->series[i].value;
    }
    return (struct estimate){
        statistics_spread(quietest, count, 0).median,
        larger(median_and_range(all.values, figure->count).noise, all.least_noise),
    };
}

static uint64_t noise_of_ratio(uint64_t range, const struct ranked *old, const struct ranked *new)
{
    return larger(range * NOISE_RANGES / UNIT, larger(old->least_noise, new->least_noise));
}

struct estimate statistics_compare_medians(const struct figure *before, const struct figure *after)
{
    static uint64_t ratios[SERIES_LIMIT * SERIES_LIMIT];
    struct ranked old = rank(before), new = rank(after);
    size_t count = 0;
    for (size_t i = 0; i < before->count; i++) {
        for (size_t j = 0; j < after->count; j++)
            ratios[count++] = ratio_of(new.values[j], old.values[i]);
    }
    struct estimate ratio = median_and_range(ratios, count);
    ratio.noise = noise_of_ratio(ratio.noise, &old, &new) +
                  statistics_distance(old.gauges.median, new.gauges.median);
    return ratio;
}

static uint64_t range_of_fastest(const struct ranked *ranked, size_t count)
{
    return statistics_distance(ranked->values[0],
                               ranked->values[smaller(count, FASTEST_SERIES) - 1]);
}

struct estimate statistics_compare_fastest(const struct figure *before, const struct figure *after,
                                           bool follows_gauge)
{
    struct ranked old = rank(before), new = rank(after);
    uint64_t range =
        larger(range_of_fastest(&old, before->count), range_of_fastest(&new, after->count));
    uint64_t noise = noise_of_ratio(range, &old, &new);
    if (follows_gauge)
        noise += statistics_distance(old.gauge_of_fastest, new.gauge_of_fastest);
    return (struct estimate){ratio_of(new.values[0], old.values[0]), noise};
}

enum verdict statistics_verdict(struct estimate ratio)
{
    if (statistics_distance(ratio.value, UNIT) > larger(ratio.noise, SMALLEST_CHANGE))
        return ratio.value > UNIT ? VERDICT_SLOWER : VERDICT_FASTER;
    return ratio.noise <= SMALLEST_CHANGE ? VERDICT_SAME : VERDICT_UNSURE;
}
