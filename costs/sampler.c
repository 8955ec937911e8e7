/*
 * Samples the probes in rounds, so that each one's series are spread over the step and differ as
 * much as the machine does:
 *
 *   step     round round ...                    40 at even intervals, or as many as fit 4.2 s
 *   round    series series ...                  one of each probe
 *   series   sample sample ...                  25, or as many as fit 1.5 ms
 *   sample   reference, gauge, set-up, probe
 *
 * The reference is a chain of additions, one cycle each, and turns ticks into cycles. The gauge
 * fills the core's front end, so it takes longer when something else runs there, as in a guest.
 */
#include "costs/sampler.h"

#include "costs/loops.h"
#include "kernel/cpu/clock.h"
#include "kernel/drivers/screen.h"
#include "kernel/lib/string.h"
#include "kernel/memory.h"

enum {
    FEWEST_ROUNDS = 8,
    /* As long as 5 s allow: a disturbance that outlasts the step looks like a change. */
    STEP_LIMIT_MS = 4200,
    /* For each of its two kinds of core. Under half, since it has twice the records to print. */
    HYBRID_LIMIT_MS = 1800,
    /* For the core to leave its idle clock rate. */
    WARM_UP_MS = 20,

    WARM_UP_SAMPLES = 2,
    FEWEST_SAMPLES = 3,
    MOST_SAMPLES = 25,
    SERIES_LIMIT_US = 1500,

    REFERENCE_CYCLES = 3000,
    GAUGE_TURNS = 120,
    /* The overhead of measuring is known to one part in so many. */
    OVERHEAD_PARTS = 16,
};

struct samples {
    uint64_t probe[MOST_SAMPLES], reference[MOST_SAMPLES], gauge[MOST_SAMPLES];
    size_t count;
};

struct job {
    const struct probe *table;
    struct costs *costs;
    uint64_t next_round; /* by the lead's TSC */
    size_t row;          /* of the probe that needs both threads */
};

/* Every sample of the step, by row. */
static uint64_t (*all_ticks)[SERIES_LIMIT * MOST_SAMPLES];

static bool do_nothing(unsigned count)
{
    (void)count;
    return true;
}

/*
 * The pointer is volatile so that an empty measurement pays for the same call as the others. Each
 * use has a call of its own, for the branch predictor's sake.
 */
static inline __attribute__((always_inline)) bool time_call(volatile probe_operation operation,
                                                            unsigned count, uint64_t *ticks)
{
    hardware_fence(); /* or earlier stores would drain inside the sample */
    uint64_t start = hardware_tsc();
    bool accepted = operation(count);
    *ticks = hardware_tsc() - start;
    return accepted;
}

/* False if the CPU refuses. */
static bool take_samples(const struct probe *probe, struct samples *samples)
{
    uint64_t deadline = clock_deadline_us(SERIES_LIMIT_US);
    samples->count = 0;
    for (unsigned turn = 0; samples->count < MOST_SAMPLES; turn++) {
        time_call(loops_add_chain, REFERENCE_CYCLES, &samples->reference[samples->count]);
        time_call(loops_gauge, GAUGE_TURNS, &samples->gauge[samples->count]);
        if ((probe->set_up && !probe->set_up(1)) ||
            !time_call(probe->operation, probe->operations, &samples->probe[samples->count]))
            return false;
        percpu_heartbeat(percpu_self());
        samples->count += turn >= WARM_UP_SAMPLES;
        if (samples->count >= FEWEST_SAMPLES && clock_has_passed(deadline))
            break;
    }
    return true;
}

/* In thousandths of a tick. */
static uint64_t time_without_set_up(probe_operation operation, unsigned count)
{
    uint64_t ticks[MOST_SAMPLES / 2];
    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        time_call(operation, count, &ticks[i]);
    return statistics_lower_mean(ticks, COUNT_OF(ticks));
}

/* In thousandths of a tick, and at least one tick. */
static uint64_t mean_less(uint64_t *ticks, size_t count, uint64_t overhead)
{
    return larger(statistics_lower_mean(ticks, count), overhead + UNIT) - overhead;
}

/* Adds a series to the row's figures. Gives the clock's period meanwhile, or 0 if it is refused. */
static uint64_t add_series(const struct probe *probe, struct cost *cost, uint64_t *kept_ticks)
{
    struct samples samples;
    if (!take_samples(probe, &samples))
        return 0;
    uint64_t empty = time_without_set_up(do_nothing, 1);
    uint64_t overhead =
        probe->subtracts_warm ? time_without_set_up(probe->operation, probe->operations) : empty;
    for (size_t i = 0; i < samples.count; i++)
        kept_ticks[cost->spread.samples++] =
            samples.probe[i] - smaller(samples.probe[i], (overhead + UNIT / 2) / UNIT);

    uint64_t reference = mean_less(samples.reference, samples.count, empty);
    for (struct figure *figure = &cost->cycles; figure;
         figure = figure == &cost->cycles ? &cost->whole : NULL) {
        uint64_t ticks =
            mean_less(samples.probe, samples.count, figure == &cost->whole ? empty : overhead);
        figure->series[figure->count++] = (struct series){
            .value = larger(ticks * REFERENCE_CYCLES * UNIT / reference / probe->operations, 1),
            .gauge = larger(mean_less(samples.gauge, samples.count, empty) * UNIT / reference, 1),
            .least_noise = empty * UNIT / OVERHEAD_PARTS / ticks,
        };
    }
    return larger(reference / REFERENCE_CYCLES, 1);
}

static uint64_t measure_row(const struct job *job, size_t row)
{
    const struct probe *probe = &job->table[row];
    struct cost *cost = &job->costs->of[row];
    if (probe->harness)
        cost->skipped = probe->harness->begin();
    if (cost->skipped)
        return 0;
    uint64_t period = add_series(probe, cost, all_ticks[row]);
    if (probe->harness)
        probe->harness->end();
    if (!period)
        cost->skipped = probe->refusal ? probe->refusal : PROBE_REFUSED;
    return period;
}

static bool needs_both_threads(const struct probe *probe)
{
    return probe->harness && probe->harness->serve;
}

/* The lead serves, since it is never the boot CPU and so may take interrupts. */
static void measure_on_both(unsigned thread, void *context)
{
    const struct job *job = context;
    if (thread == THREAD_LEAD)
        job->table[job->row].harness->serve();
    else
        measure_row(job, job->row);
}

static uint64_t time_limit_ms(const struct costs *costs)
{
    return costs->controls.core_type == CORE_UNIFORM ? STEP_LIMIT_MS : HYBRID_LIMIT_MS;
}

/* Busy, so that the core keeps its clock rate. */
static void await_round(struct job *job)
{
    while (!clock_has_passed(job->next_round)) {
        loops_add_chain(10 * REFERENCE_CYCLES);
        percpu_heartbeat(percpu_self());
    }
    job->next_round += clock_ticks_in_us(1000 * time_limit_ms(job->costs) / SERIES_LIMIT);
}

/* The round's clock is the median over its probes, since AVX lowers it for a few. */
static void measure_on_lead(unsigned thread, void *context)
{
    (void)thread;
    struct job *job = context;
    await_round(job);
    uint64_t periods[PROBE_LIMIT];
    size_t count = 0;
    for (size_t row = 0; job->table[row].name; row++) {
        if (job->costs->of[row].skipped || needs_both_threads(&job->table[row]))
            continue;
        periods[count] = measure_row(job, row);
        count += periods[count] != 0;
    }
    struct figure *period = &job->costs->period;
    period->series[period->count++] =
        (struct series){statistics_spread(periods, count, 0).median, .gauge = UNIT};
}

static void prepare(unsigned thread, void *context)
{
    (void)thread;
    struct job *job = context;
    job->costs->controls = controls_read();
    for (size_t row = 0; job->table[row].name; row++) {
        if (job->table[row].unavailable)
            job->costs->of[row].skipped = job->table[row].unavailable(&job->costs->controls);
    }
    job->next_round = clock_deadline_ms(WARM_UP_MS);
}

static void run_round(const struct core *core, struct job *job)
{
    core_run(core, 1, "costs", measure_on_lead, job);
    for (job->row = 0; job->table[job->row].name; job->row++) {
        struct cost *cost = &job->costs->of[job->row];
        if (cost->skipped || !needs_both_threads(&job->table[job->row]))
            continue;
        if (core->thread_count == 1)
            cost->skipped = CORE_NO_SMT;
        else
            core_run(core, THREAD_LIMIT, "costs", measure_on_both, job);
    }
}

void sampler_measure(const struct core *core, const struct probe *table, struct costs *costs)
{
    if (!all_ticks)
        all_ticks = memory_pages(PROBE_LIMIT * sizeof(*all_ticks), "the samples");
    probes_create();
    memset(costs, 0, sizeof(*costs));
    struct job job = {.table = table, .costs = costs};
    core_run(core, 1, "costs", prepare, &job);

    uint64_t deadline = clock_deadline_ms(time_limit_ms(costs));
    for (unsigned round = 0; round < SERIES_LIMIT; round++) {
        if (round >= FEWEST_ROUNDS && clock_has_passed(deadline))
            break;
        screen_progress("Timing the probes: round %u of at most %u.", round + 1, SERIES_LIMIT);
        run_round(core, &job);
    }
    for (size_t row = 0; table[row].name; row++) {
        struct cost *cost = &costs->of[row];
        if (!cost->skipped)
            cost->spread = statistics_spread(all_ticks[row], cost->spread.samples, 0);
    }
}

struct estimate sampler_compare(const struct probe *table, size_t row, const struct costs *before,
                                const struct costs *after)
{
    /* A difference of two times can be next to nothing, and then no ratio of it is ever sure. */
    const struct figure *old = &before->of[row].whole, *new = &after->of[row].whole;
    struct estimate ratio = statistics_compare_fastest(old, new, !table[row].is_chain);
    /* What takes a fixed time takes more cycles of a faster clock. */
    if (table[row].leaves_core)
        ratio.noise += statistics_distance(statistics_estimate(&before->period).value,
                                           statistics_estimate(&after->period).value);
    return ratio;
}
