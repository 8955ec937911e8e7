/*
 * Takes the series of the probes and forms, as the sampler asks for them:
 *
 *   series   sample sample ...      25 of a probe and 8 of a form, or as many as fit 1.5 ms
 *   sample   reference, gauge, set-up, probe
 *
 * The reference is a chain of additions, one cycle each, and turns ticks into cycles. The gauge
 * fills the core's front end, so it takes longer when something else runs there, as in a guest.
 */
#include "costs/measure.h"

#include "costs/loops.h"
#include "kernel/cpu/clock.h"
#include "kernel/drivers/screen.h"
#include "kernel/memory.h"

enum {
    FEWEST_ROUNDS = 3,
    /* For the core to leave its idle clock rate. */
    WARM_UP_MS = 20,

    WARM_UP_SAMPLES = 2,
    FEWEST_SAMPLES = 3,
    FORM_SAMPLES = 8,
    MOST_SAMPLES = 25,
    KEPT_SAMPLES = 1000,
    SERIES_LIMIT_US = 1500,

    REFERENCE_CYCLES = 3000,
    GAUGE_TURNS = 120,
    BUSY_TURNS = 1000,
    MOST_COPIES = 1 << 15,
    /* The overhead of measuring is known to one part in so many. */
    OVERHEAD_PARTS = 16,
};

struct samples {
    uint64_t probe[MOST_SAMPLES], reference[MOST_SAMPLES], gauge[MOST_SAMPLES];
    size_t count;
};

struct job {
    const struct core *core;
    struct measurement *now;
    uint64_t delay; /* before the round */
    size_t row;     /* of the probe that needs both threads */
    unsigned rounds;
};

/* The step's first samples of each probe. */
static uint64_t (*kept_ticks)[KEPT_SAMPLES];
static uint64_t *numbers;
static const struct form *timed_form;

static bool do_nothing(unsigned count)
{
    (void)count;
    return true;
}

static bool repeat_form(unsigned count)
{
    return forms_repeat(timed_form, count);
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
    for (unsigned turn = 0; samples->count < (probe->form ? FORM_SAMPLES : MOST_SAMPLES); turn++) {
        if (!probe->form) { /* a probe may have driven these out of the caches and predictors */
            loops_add_chain(REFERENCE_CYCLES / 10);
            loops_gauge(GAUGE_TURNS);
        }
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
    uint64_t ticks[FORM_SAMPLES];
    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        time_call(operation, count, &ticks[i]);
    return statistics_lower_mean(ticks, COUNT_OF(ticks));
}

/* In thousandths of a tick, and at least one tick. */
static uint64_t mean_less(uint64_t *ticks, size_t count, uint64_t overhead)
{
    return larger(statistics_lower_mean(ticks, count), overhead + UNIT) - overhead;
}

/* About as many as take the reference's time, and a power of two, so that runs mostly agree. */
static unsigned count_copies(void)
{
    uint64_t wanted = time_without_set_up(loops_add_chain, REFERENCE_CYCLES) * 3 / 4 +
                      time_without_set_up(repeat_form, 0);
    unsigned copies = FORM_COPIES;
    while (copies < MOST_COPIES && time_without_set_up(repeat_form, copies) < wanted)
        copies *= 2;
    return copies;
}

/* Adds a series to the row's figures. Gives the clock's period meanwhile, or 0 if it is refused. */
static uint64_t add_series(struct probe probe, size_t row, struct measurement *now)
{
    struct cost *cost = &now->costs[row];
    struct detail *detail = &now->details[row];
    if ((timed_form = probe.form)) {
        probe.operation = repeat_form;
        probe.operations = detail->operations ? detail->operations : count_copies();
    }
    detail->operations = probe.operations;
    struct samples samples;
    if (!take_samples(&probe, &samples))
        return 0;
    uint64_t empty = time_without_set_up(do_nothing, 1);
    uint64_t overhead = probe.form ? time_without_set_up(repeat_form, 0) : empty;
    /* A difference of two times can be next to nothing, so a verdict is on the whole. */
    uint64_t warm =
        probe.subtracts_warm ? time_without_set_up(probe.operation, probe.operations) : overhead;
    for (size_t i = 0; !probe.form && i < samples.count && detail->spread.samples < KEPT_SAMPLES;
         i++)
        kept_ticks[row][detail->spread.samples++] =
            samples.probe[i] - smaller(samples.probe[i], (warm + UNIT / 2) / UNIT);

    uint64_t reference = mean_less(samples.reference, samples.count, empty);
    uint64_t gauge = larger(mean_less(samples.gauge, samples.count, empty) * UNIT / reference, 1);
    uint64_t whole = mean_less(samples.probe, samples.count, overhead);
    uint64_t excess = mean_less(samples.probe, samples.count, warm);
    /* Ticks, in thousandths, for as many of the verdict's units as the reference has cycles. */
    uint64_t scale = probe.in_time ? clock_ticks_in_us(REFERENCE_CYCLES) : reference;
    uint64_t value = whole * REFERENCE_CYCLES * UNIT / scale / probe.operations;
    uint64_t cycles = excess * REFERENCE_CYCLES * UNIT / reference / probe.operations;
    statistics_add(&cost->figure, (struct series){larger(value, 1), gauge});
    if (cost->figure.count == 1) /* also when a suspect starts again */
        detail->cycles.count = 0;
    statistics_add(&detail->cycles, (struct series){larger(cycles, 1), gauge});
    uint64_t least_noise = overhead * UNIT / OVERHEAD_PARTS / whole;
    cost->least_noise =
        cost->figure.count == 1 ? least_noise : smaller(cost->least_noise, least_noise);
    return larger(reference / REFERENCE_CYCLES, 1);
}

static uint64_t measure_row(struct measurement *now, size_t row)
{
    struct probe probe = probes_row(row);
    struct cost *cost = &now->costs[row];
    if (probe.harness)
        cost->skipped = probe.harness->begin();
    if (cost->skipped)
        return 0;
    uint64_t period = add_series(probe, row, now);
    if (probe.harness)
        probe.harness->end();
    if (!period)
        cost->skipped = probe.form ? FORM_TRAPS : probe.refusal ? probe.refusal : PROBE_REFUSED;
    return period;
}

static bool needs_both_threads(size_t row)
{
    const struct harness *harness = probes_row(row).harness;
    return harness && harness->serve;
}

/* The lead serves, since it is never the boot CPU and so may take interrupts. */
static void measure_on_both(unsigned thread, void *context)
{
    const struct job *job = context;
    if (thread == THREAD_LEAD)
        probes_row(job->row).harness->serve();
    else
        measure_row(job->now, job->row);
}

/*
 * Busy, so that the core keeps its clock rate. After some milliseconds of light work, Zen 3 also
 * holds back loads and stores, to as little as half their rate, until heavy work has lasted a
 * while.
 */
static void await(uint64_t deadline)
{
    while (!clock_has_passed(deadline)) {
        loops_busy(BUSY_TURNS);
        percpu_heartbeat(percpu_self());
    }
}

/* The round's clock is the median over its rows, since AVX lowers it for a few. */
static void measure_on_lead(unsigned thread, void *context)
{
    (void)thread;
    struct job *job = context;
    struct measurement *now = job->now;
    await(hardware_tsc() + job->delay);
    size_t count = 0;
    bool has_all = true;
    for (size_t row = now->first; row < now->end; row++) {
        has_all &= now->costs[row].is_due || now->costs[row].skipped;
        if (!now->costs[row].is_due || needs_both_threads(row))
            continue;
        uint64_t start = hardware_tsc();
        numbers[count] = measure_row(now, row);
        count += numbers[count] != 0;
        uint64_t end = hardware_tsc();
        await(end + (end - start) / 2); /* most series are light work */
    }
    /* Each round in turn takes the place of an older one, so that the last few count. */
    if (count && has_all) {
        now->period.series[job->rounds % SERIES_KEPT] =
            (struct series){statistics_spread(numbers, count, 0).median, .gauge = UNIT};
        now->period.count = smaller(++job->rounds, SERIES_KEPT);
    }
}

static bool run_round(void *context, uint64_t start)
{
    struct job *job = context;
    struct measurement *now = job->now;
    screen_progress("Timing the %s: round %u.", now->first ? "forms" : "probes", job->rounds + 1);
    /* As a delay, since the lead's TSC may be offset from this CPU's. */
    job->delay = start - smaller(start, hardware_tsc());
    core_run(job->core, 1, "costs", measure_on_lead, job);
    for (job->row = now->first; job->row < probes_count; job->row++) {
        if (!now->costs[job->row].is_due || !needs_both_threads(job->row))
            continue;
        if (job->core->thread_count == 1)
            now->costs[job->row].skipped = CORE_NO_SMT;
        else
            core_run(job->core, THREAD_LIMIT, "costs", measure_on_both, job);
    }
    return true;
}

static void prepare(unsigned thread, void *context)
{
    (void)thread;
    struct measurement *now = context;
    now->controls = controls_read();
    forms_survey();
    for (size_t row = now->first; row < now->end; row++) {
        struct probe probe = probes_row(row);
        struct figure empty = {.prefers_fast = !probe.is_chain};
        now->costs[row] = (struct cost){.figure = empty, .reading.is_chain = probe.is_chain};
        now->details[row] = (struct detail){.cycles = empty};
        if (probe.unavailable)
            now->costs[row].skipped = probe.unavailable(&now->controls);
        else if (probe.form && !forms_is_offered(probe.form))
            now->costs[row].skipped = FORM_ABSENT;
    }
    await(clock_deadline_ms(WARM_UP_MS));
}

/*
 * Under a neighbour that never leaves, a row's few series can agree by chance on a time that is
 * not its own. The other rows then show it: twice the upper quartile of their noise.
 */
static void finish(struct measurement *now)
{
    size_t count = 0;
    for (size_t row = now->first; row < now->end; row++) {
        if (!now->costs[row].skipped && !probes_row(row).feels_caches)
            numbers[count++] = statistics_read(&now->costs[row].figure).noise;
    }
    statistics_spread(numbers, count, 0);
    now->unrest = 2 * numbers[count * 3 / 4];
    for (size_t row = now->first; row < now->end; row++) {
        struct reading *reading = &now->costs[row].reading;
        struct spread *spread = &now->details[row].spread;
        reading->noise = larger(reading->noise, now->unrest);
        if (probes_row(row).leaves_core)
            reading->period = statistics_read(&now->period).value;
        if (spread->samples)
            *spread = statistics_spread(kept_ticks[row], spread->samples, 0);
    }
}

uint64_t *measure_scratch(void)
{
    return numbers;
}

void measure_rows(const struct core *core, struct measurement *now,
                  const struct measurement *before, uint64_t limit_ms)
{
    if (!numbers) {
        numbers = memory_allocate((probes_count + forms_count) * sizeof(*numbers), "the samples");
        kept_ticks = memory_pages(probes_count * sizeof(*kept_ticks), "the samples");
    }
    if (!now->costs) {
        now->costs = memory_allocate(now->end * sizeof(struct cost), "the costs");
        now->details = memory_allocate(now->end * sizeof(struct detail), "the costs");
    }
    if (now->first < probes_count)
        probes_create();
    core_run(core, 1, "costs", prepare, now);
    /* The same number of copies as before, so that whatever depends on it cancels out. */
    for (size_t row = now->first; before && row < now->end; row++)
        now->details[row].operations =
            now->costs[row].skipped ? 0 : before->details[row].operations;
    /* Under half, since a hybrid has more to print. */
    if (now->controls.core_type != CORE_UNIFORM)
        limit_ms = limit_ms * 3 / 7;
    sampler_run(&(struct sampling){now->costs + now->first, now->end - now->first, run_round,
                                   &(struct job){.core = core, .now = now},
                                   before ? before->costs + now->first : NULL, FEWEST_ROUNDS,
                                   .limit_ms = limit_ms});
    finish(now);
}
