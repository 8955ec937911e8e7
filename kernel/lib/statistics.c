/* Percentiles and ratios, in integers. */
#include "kernel/lib/statistics.h"

#include "kernel/lib/bytes.h"
#include "kernel/lib/text.h"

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
