/*
 * Samples in rounds, so that each row's series are spread over the step:
 *
 *   first half of the time    every row, in every round
 *   second half               only rows that are undecided, and it ends once none is
 *
 * A row is undecided while it is too noisy to be called the same, or was disturbed more than
 * others. One that seems slower than in the step before is a suspect: its series are dropped, and
 * only new ones can call it slower.
 */
#include "costs/sampler.h"

#include "kernel/cpu/clock.h"
#include "kernel/cpu/hardware.h"
#include "kernel/lib/bytes.h"

#define INTERVAL_MS 50
/* Past the lowest gauge of the step. */
#define DISTURBED (UNIT * 6 / 100)

/* Gives the lowest gauge. */
static uint64_t read_rows(const struct sampling *sampling)
{
    uint64_t quietest = UINT64_MAX;
    for (struct cost *cost = sampling->rows; cost < sampling->rows + sampling->count; cost++) {
        if (cost->skipped || !cost->figure.count)
            continue;
        struct reading reading = statistics_read(&cost->figure);
        cost->reading.value = reading.value;
        cost->reading.noise = larger(reading.noise, cost->least_noise);
        cost->reading.gauge = reading.gauge;
        quietest = smaller(quietest, reading.gauge);
    }
    return quietest;
}

static bool is_undecided(struct cost *cost, const struct cost *before, uint64_t quietest)
{
    bool has_before = before && !before->skipped;
    enum verdict verdict = statistics_verdict(
        statistics_compare(has_before ? before->reading : cost->reading, cost->reading));
    if (verdict == VERDICT_SLOWER && !cost->was_suspect) {
        cost->was_suspect = true;
        cost->figure.count = 0;
    }
    /* The fastest of a few series would lose against the fastest of many. */
    bool needs_more = cost->figure.count < SERIES_KEPT ||
                      (cost->figure.prefers_fast && verdict == VERDICT_SLOWER);
    return verdict == VERDICT_UNSURE || (cost->was_suspect && needs_more) ||
           statistics_distance(cost->reading.gauge, quietest) > DISTURBED;
}

/* False if no row is due. */
static bool choose_rows(const struct sampling *sampling, bool wants_all, bool has_time)
{
    uint64_t quietest = wants_all ? 0 : read_rows(sampling);
    bool any = false;
    for (size_t row = 0; row < sampling->count; row++) {
        struct cost *cost = &sampling->rows[row];
        const struct cost *before = sampling->before ? &sampling->before[row] : NULL;
        cost->is_due =
            !cost->skipped && (wants_all || (is_undecided(cost, before, quietest) && has_time) ||
                               cost->figure.count < sampling->fewest_rounds);
        any |= cost->is_due;
    }
    return any;
}

bool sampler_run(const struct sampling *sampling)
{
    uint64_t start = hardware_tsc();
    uint64_t half = clock_deadline_ms(sampling->limit_ms / 2);
    uint64_t end = clock_deadline_ms(sampling->limit_ms);
    for (unsigned round = 0;; round++) {
        bool wants_all = round < sampling->fewest_rounds || !clock_has_passed(half);
        if (!choose_rows(sampling, wants_all,
                         round < sampling->most_rounds || !clock_has_passed(end)))
            break;
        uint64_t next = larger(start, hardware_tsc()) + clock_ticks_in_us(INTERVAL_MS * 1000UL);
        if (!sampling->round(sampling->context, start))
            return false;
        start = next;
    }
    read_rows(sampling);
    return true;
}
