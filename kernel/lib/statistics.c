/* Percentiles, ratios and verdicts, in integers. */
#include "kernel/lib/statistics.h"

#include "kernel/lib/bytes.h"
#include "kernel/lib/text.h"

#define SMALLEST_CHANGE (UNIT / 20)
/* Gauges on a quiet core agree this well. `make bench-probes` tries these choices. */
#define LIKE_GAUGES (UNIT / 25)
/* A neighbour that costs the gauge a quarter can double what is not latency-bound. */
#define GAUGE_WEIGHT 4
/* A chain of quicker operations needs too much of the front end to count as one. */
#define QUICKEST_CHAIN (UNIT * 3 / 2)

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
    return excess(larger(a, b) * UNIT / larger(smaller(a, b), 1), UNIT);
}

/* The gauge counts twice, or a series would win by a disturbed reference, which lowers its value.
 */
static uint64_t disturbance(const struct figure *figure, struct series series)
{
    return series.gauge * (figure->prefers_fast ? series.gauge * series.value : 1);
}

void statistics_add(struct figure *figure, struct series series)
{
    if (figure->count < SERIES_KEPT) {
        figure->series[figure->count++] = series;
        return;
    }
    struct series *worst = figure->series;
    for (size_t i = 1; i < SERIES_KEPT; i++) {
        if (disturbance(figure, figure->series[i]) > disturbance(figure, *worst))
            worst = &figure->series[i];
    }
    if (disturbance(figure, series) < disturbance(figure, *worst))
        *worst = series;
}

struct reading statistics_read(const struct figure *figure)
{
    uint64_t values[SERIES_KEPT] = {0}, gauges[SERIES_KEPT] = {0};
    size_t count = figure->count, ends = count >= 5;
    for (size_t i = 0; i < count; i++) {
        values[i] = figure->series[i].value;
        gauges[i] = figure->series[i].gauge;
    }
    struct reading reading = {.value = statistics_spread(values, count, 0).median,
                              .gauge = statistics_spread(gauges, count, 0).median};
    reading.noise = statistics_distance(values[ends], values[count - 1 - ends]);
    return reading;
}

struct estimate statistics_compare(struct reading before, struct reading after)
{
    bool is_chain = after.is_chain && smaller(before.value, after.value) >= QUICKEST_CHAIN;
    uint64_t noise = larger(before.noise, after.noise);
    noise += excess(statistics_distance(before.gauge, after.gauge), LIKE_GAUGES) *
             (is_chain ? 1 : GAUGE_WEIGHT);
    /* What takes a fixed time takes more cycles of a faster clock. */
    if (before.period && after.period)
        noise += statistics_distance(before.period, after.period);
    uint64_t ratio = (after.value * UNIT + before.value / 2) / before.value;
    return (struct estimate){larger(ratio, 1), noise};
}

enum verdict statistics_verdict(struct estimate ratio)
{
    if (statistics_distance(ratio.value, UNIT) > larger(ratio.noise, SMALLEST_CHANGE))
        return ratio.value > UNIT ? VERDICT_SLOWER : VERDICT_FASTER;
    return ratio.noise <= SMALLEST_CHANGE ? VERDICT_SAME : VERDICT_UNSURE;
}

const char *statistics_verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"slower", "faster", "same", "unsure"};
    return names[verdict];
}
