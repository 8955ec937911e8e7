#include "kernel/lib/statistics.h"

#include "kernel/lib/bytes.h"
#include "kernel/lib/text.h"

enum {
    FRACTION_BITS = 16,
};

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

static bool smt_off_wins(const struct contest *contest)
{
    return contest->smt_off_ticks < contest->gang_ticks;
}

/* The winner's lead for each step of work. */
static uint64_t margin(const struct contest *contest)
{
    uint64_t ticks = excess(contest->gang_ticks, contest->smt_off_ticks) +
                     excess(contest->smt_off_ticks, contest->gang_ticks);
    return (ticks << FRACTION_BITS) / larger(contest->steps, 1);
}

/* Each exit costs a fixed time, so the margin is a straight line in the rate. */
static uint64_t interpolate(const struct contest *lost, const struct contest *won)
{
    uint64_t whole = larger(margin(lost) + margin(won), 1);
    uint64_t span = won->rate - lost->rate;
    uint64_t part = margin(lost);
    for (; whole > UINT32_MAX; whole /= 2)
        part /= 2;
    return lost->rate + span / whole * part + span % whole * part / whole;
}

uint64_t statistics_crossover(const struct contest *contests, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (smt_off_wins(&contests[i]) && (i + 1 == count || smt_off_wins(&contests[i + 1])))
            return i ? interpolate(&contests[i - 1], &contests[i]) : CROSSOVER_ALWAYS;
    }
    return CROSSOVER_NEVER;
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
