/* Plans the workloads, cuts them into slices, and computes their expected checksums. */
#include "costs/l1tf/workload.h"

#include "kernel/guest/guest_layout.h"
#include "kernel/lib/bytes.h"

#define GOLDEN_FRACTION UINT32_C(0x9E3779B9)

enum {
    /* An idle server's timer tick. */
    COMPUTE_RATE = 250,
    /* Past this many in a share, more exits only take longer. */
    MOST_SLICES = 1000,
    LULL_RATE = 1000,
    LULL_SLICES = 4,
    STORM_SLICES = 250,
    US_PER_SECOND = 1000000,
};

static const uint32_t sweep_rates[] = {1000, 3000, 10000, 30000, 100000, 300000, 1000000};
_Static_assert(COUNT_OF(sweep_rates) + 4 == WORKLOAD_LIMIT, "the sweep and the named workloads");

static struct stretch stretch_at(uint64_t rate, uint64_t slices, uint64_t steps_per_second)
{
    uint64_t steps = (slices * steps_per_second + rate / 2) / rate;
    return (struct stretch){(uint32_t)slices, (uint32_t)larger(steps, slices)};
}

static struct workload steady(enum workload_kind kind, uint64_t rate, uint64_t steps_per_second)
{
    uint64_t slices = smaller(rate * WORKLOAD_GUEST_MS / 1000, MOST_SLICES);
    return (struct workload){kind, rate, {stretch_at(rate, slices, steps_per_second)}};
}

size_t workload_plan(uint64_t steps_per_second, struct workload workloads[WORKLOAD_LIMIT])
{
    size_t count = 0;
    workloads[count++] = steady(WORKLOAD_COMPUTE, COMPUTE_RATE, steps_per_second);
    for (size_t i = 0; i < COUNT_OF(sweep_rates) && sweep_rates[i] < steps_per_second; i++)
        workloads[count++] = steady(WORKLOAD_SWEEP, sweep_rates[i], steps_per_second);
    workloads[count++] = (struct workload){
        WORKLOAD_PIO, larger(steps_per_second, COMPUTE_RATE), {{MOST_SLICES, MOST_SLICES}}};

    struct stretch unbroken = {1, workloads[0].stretches[0].steps};
    workloads[count++] =
        (struct workload){WORKLOAD_TIMER, US_PER_SECOND / WORKLOAD_TIMER_US, {unbroken}};

    struct stretch lull = stretch_at(LULL_RATE, LULL_SLICES, steps_per_second);
    struct stretch storm = {STORM_SLICES, STORM_SLICES};
    workloads[count++] = (struct workload){WORKLOAD_BURST, 0, {lull, storm, lull, storm, lull}};
    return count;
}

const char *workload_name(const struct workload *workload)
{
    static const char *const names[] = {"compute", "sweep", "pio", "timer", "burst"};
    return names[workload->kind];
}

/* Multiples of the golden ratio cover the period evenly, however few are taken. */
uint32_t workload_earliness(unsigned share, uint32_t exit_number, uint32_t period)
{
    uint32_t fraction = exit_number * GOLDEN_FRACTION;
    return share ? (uint32_t)((uint64_t)fraction * period >> 32) : 0;
}

uint32_t workload_next_slice(struct workload_cursor *cursor)
{
    if (cursor->stretch == WORKLOAD_STRETCH_LIMIT)
        return 0;
    struct stretch stretch = cursor->workload->stretches[cursor->stretch];
    uint32_t start = cursor->steps;
    if (++cursor->slice >= stretch.slices) {
        *cursor =
            (struct workload_cursor){cursor->workload, cursor->share, cursor->stretch + 1, 0, 0};
        return stretch.steps - start;
    }
    cursor->steps = (uint32_t)((uint64_t)stretch.steps * cursor->slice / stretch.slices);
    cursor->steps -=
        workload_earliness(cursor->share, cursor->slice, stretch.steps / stretch.slices);
    return cursor->steps - start;
}

static uint64_t rotate(uint64_t value, unsigned bits)
{
    return value << bits | value >> (64 - bits);
}

struct workload_outcome workload_expect(const struct workload *workload, unsigned share)
{
    struct workload_outcome outcome = {0};
    struct workload_cursor cursor = {.workload = workload, .share = share};
    const struct line *line = working_set_ring(share);
    uint64_t *sums = outcome.checksum;
    for (uint32_t slice; (slice = workload_next_slice(&cursor)); outcome.reads++) {
        outcome.steps += slice;
        sums[2] ^= slice;
        for (; slice; slice--, line = line->next) {
            sums[0] = rotate(sums[0] + line->value, ROTATE_FIRST);
            sums[1] = rotate(sums[1] ^ sums[0], ROTATE_SECOND);
            sums[2] = rotate(sums[2] + sums[1], ROTATE_THIRD);
        }
    }
    return outcome;
}
