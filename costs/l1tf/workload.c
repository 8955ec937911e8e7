/* Plans the workloads, cuts them into slices, and computes their expected checksums. */
#include "costs/l1tf/workload.h"

#include "kernel/lib/bytes.h"

#define GOLDEN_FRACTION UINT32_C(0x9E3779B9)

enum {
    /* An idle server's timer tick. */
    COMPUTE_RATE = 250,
    /* Past this many in a share, more exits only take longer. */
    MAX_SLICES = 1000,
    QUIET_RATE = 1000,
    QUIET_SLICES = 4,
    BURST_SLICES = 250,
    US_PER_SECOND = 1000000,
};

static const uint32_t sweep_rates[] = {1000, 3000, 10000, 30000, 100000, 300000, 1000000};
_Static_assert(COUNT_OF(sweep_rates) + 4 == WORKLOAD_LIMIT, "the sweep and the named workloads");

static struct phase phase_at(uint64_t rate, uint64_t slices, uint64_t steps_per_second)
{
    uint64_t steps = (slices * steps_per_second + rate / 2) / rate;
    return (struct phase){(uint32_t)slices, (uint32_t)larger(steps, slices)};
}

static struct workload steady(enum workload_kind kind, uint64_t rate, uint64_t steps_per_second)
{
    uint64_t slices = smaller(rate * WORKLOAD_GUEST_MS / 1000, MAX_SLICES);
    return (struct workload){kind, rate, {phase_at(rate, slices, steps_per_second)}};
}

size_t workload_plan(uint64_t steps_per_second, struct workload workloads[WORKLOAD_LIMIT])
{
    size_t count = 0;
    workloads[count++] = steady(WORKLOAD_COMPUTE, COMPUTE_RATE, steps_per_second);
    for (size_t i = 0; i < COUNT_OF(sweep_rates) && sweep_rates[i] < steps_per_second; i++)
        workloads[count++] = steady(WORKLOAD_SWEEP, sweep_rates[i], steps_per_second);
    workloads[count++] = (struct workload){
        WORKLOAD_PIO, larger(steps_per_second, COMPUTE_RATE), {{MAX_SLICES, MAX_SLICES}}};

    struct phase one_slice = {1, workloads[0].phases[0].steps};
    workloads[count++] =
        (struct workload){WORKLOAD_TIMER, US_PER_SECOND / WORKLOAD_TIMER_US, {one_slice}};

    struct phase quiet = phase_at(QUIET_RATE, QUIET_SLICES, steps_per_second);
    struct phase burst = {BURST_SLICES, BURST_SLICES};
    workloads[count++] = (struct workload){WORKLOAD_BURST, 0, {quiet, burst, quiet, burst, quiet}};
    return count;
}

const char *workload_name(const struct workload *workload)
{
    static const char *const names[] = {"compute", "sweep", "pio", "timer", "burst"};
    return names[workload->kind];
}

/* Multiples of the golden ratio cover the period evenly, however few are taken. */
uint32_t workload_jitter(unsigned share, uint32_t exit_number, uint32_t period)
{
    uint32_t fraction = exit_number * GOLDEN_FRACTION;
    return share ? (uint32_t)((uint64_t)fraction * period >> 32) : 0;
}

uint32_t workload_next_slice(struct workload_cursor *cursor)
{
    if (cursor->phase == WORKLOAD_PHASE_LIMIT)
        return 0;
    struct phase phase = cursor->workload->phases[cursor->phase];
    uint32_t start = cursor->steps;
    if (++cursor->slice >= phase.slices) {
        *cursor =
            (struct workload_cursor){cursor->workload, cursor->share, cursor->phase + 1, 0, 0};
        return phase.steps - start;
    }
    cursor->steps = (uint32_t)((uint64_t)phase.steps * cursor->slice / phase.slices);
    cursor->steps -= workload_jitter(cursor->share, cursor->slice, phase.steps / phase.slices);
    return cursor->steps - start;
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
        line = guest_expect_steps(line, slice, sums);
    }
    return outcome;
}
