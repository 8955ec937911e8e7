/* `steps=l1tf`: calibrates the guest's speed, then runs every workload under every policy. */
#include "costs/core.h"
#include "costs/l1tf/bench.h"
#include "costs/l1tf/results.h"
#include "costs/sampler.h"
#include "costs/steps.h"
#include "kernel/cpu/clock.h"
#include "kernel/drivers/screen.h"
#include "kernel/lib/bytes.h"
#include "kernel/lib/statistics.h"
#include "kernel/log.h"
#include "smp/watchdog.h"

enum {
    /* The median of five tolerates two outliers, from an SMI or a frequency change. */
    ROUNDS = 5,
    /* A short timeout= is meant for loads, and a guest shows no progress between its exits. */
    MIN_TIMEOUT_MS = 1000,
    CALIBRATION_SLICES = 4,
    MIN_CALIBRATION_STEPS = 256,
    MAX_CALIBRATION_STEPS = 1 << 28,
};

static struct result_row rows[WORKLOAD_LIMIT];

static void begin_row(struct result_row *row, const struct workload *workload)
{
    *row = (struct result_row){.workload = *workload};
    for (unsigned share = 0; share < SHARES; share++)
        row->expected[share] = workload_expect(workload, share);
}

/* A trial that failed gets a record of its own, and an error. */
static bool passes_self_check(unsigned step, struct result_row *row, enum policy policy,
                              const struct trial *trial)
{
    if (trial->verified)
        return true;
    row->results[policy] = (struct result){*trial, trial->ticks, trial->ticks, .rounds = 1};
    results_log(step, row, policy);
    const char *workload = workload_name(&row->workload);
    if (!trial->work_is_correct)
        log_error("guest-work", "the guest's work came out wrong in workload %s under %s", workload,
                  policies[policy].name);
    else
        log_error("guest-overlap",
                  "a guest took %lu steps during its sibling's exits, in workload %s under %s",
                  trial->overlap, workload, policies[policy].name);
    return false;
}

/* Doubles the work until it is as long as a workload, which also warms up the core. */
static bool calibrate(unsigned step)
{
    uint64_t min_ticks = clock_ticks_in_us(WORKLOAD_GUEST_MS * UINT64_C(1000));
    struct result_row *row = &rows[0];
    uint64_t ticks = 0;
    uint32_t steps = MIN_CALIBRATION_STEPS / 2;
    while (ticks < min_ticks && steps < MAX_CALIBRATION_STEPS) {
        steps *= 2;
        begin_row(row, &(struct workload){WORKLOAD_COMPUTE, 0, {{CALIBRATION_SLICES, steps}}});
        ticks = UINT64_MAX;
        for (unsigned round = 0; round < ROUNDS; round++) {
            struct trial trial = trial_run(&row->workload, row->expected, POLICY_NONE, 0);
            if (!passes_self_check(step, row, POLICY_NONE, &trial))
                return false;
            ticks = smaller(ticks, trial.ticks);
        }
    }
    uint64_t steps_per_thread = (uint64_t)steps * SHARES / bench.core.thread_count;
    bench.steps_per_second = steps_per_thread * clock_ticks_in_us(1000000) / larger(ticks, 1);
    return true;
}

static size_t plan_rows(unsigned step)
{
    struct workload workloads[WORKLOAD_LIMIT];
    size_t planned = workload_plan(bench.steps_per_second, workloads);
    if (planned < WORKLOAD_LIMIT)
        core_report_skip(step, "sweep-top",
                         "the guest is too slow to reach the highest exit rates");
    size_t count = 0;
    for (size_t i = 0; i < planned; i++) {
        if (workloads[i].kind == WORKLOAD_TIMER && !bench.timer_hz)
            core_report_skip(step, "timer", "the CPU has no VMX preemption timer that works");
        else
            begin_row(&rows[count++], &workloads[i]);
    }
    return count;
}

struct job {
    unsigned step;
    struct result_row *row;
    uint64_t threshold;
    struct cost costs[POLICY_COUNT];
    struct trial trials[POLICY_COUNT][SERIES_KEPT];
};

/* The policies are interleaved, so that frequency drift affects them equally. */
static bool run_round(void *context, uint64_t start)
{
    (void)start;
    struct job *job = context;
    for (enum policy policy = 0; policy < POLICY_COUNT; policy++) {
        struct figure *figure = &job->costs[policy].figure;
        if (!job->costs[policy].is_due)
            continue;
        struct trial *trial = &job->trials[policy][figure->count];
        *trial = trial_run(&job->row->workload, job->row->expected, policy, job->threshold);
        if (!passes_self_check(job->step, job->row, policy, trial))
            return false;
        statistics_add(figure, (struct series){larger(trial->ticks, 1), .gauge = UNIT});
    }
    return true;
}

static struct result result_of(const struct cost *cost, const struct trial *trials)
{
    struct result result = {.fastest = UINT64_MAX, .reading = cost->reading};
    for (; result.rounds < cost->figure.count; result.rounds++, trials++) {
        result.fastest = smaller(result.fastest, trials->ticks);
        result.slowest = larger(result.slowest, trials->ticks);
        if (larger(trials->ticks, 1) == cost->reading.value)
            result.median = *trials;
    }
    return result;
}

static bool measure_row(unsigned step, struct result_row *row, enum policy first, enum policy last,
                        uint64_t threshold)
{
    static struct job job;
    job = (struct job){step, row, .threshold = threshold};
    struct sampling sampling = {&job.costs[first],       last + 1 - first,          run_round, &job,
                                .fewest_rounds = ROUNDS, .most_rounds = SERIES_KEPT};
    if (!sampler_run(&sampling))
        return false;
    for (enum policy policy = first; policy <= last; policy++) {
        row->results[policy] = result_of(&job.costs[policy], job.trials[policy]);
        results_log(step, row, policy);
    }
    return true;
}

static bool measure_workloads(unsigned step, size_t count, enum policy first, enum policy last,
                              uint64_t threshold)
{
    for (size_t i = 0; i < count; i++) {
        screen_progress("Timing the L1TF mitigations: workload %zu of %zu.", i + 1, count);
        if (!measure_row(step, &rows[i], first, last, threshold))
            return false;
    }
    return true;
}

static uint64_t find_crossover(size_t count)
{
    struct rate_point points[WORKLOAD_LIMIT];
    size_t used = 0;
    for (; used < count && rows[used].workload.kind <= WORKLOAD_PIO; used++) {
        const struct trial *gang = &rows[used].results[POLICY_GANG].median;
        points[used] = (struct rate_point){rows[used].workload.rate, gang->steps, gang->ticks,
                                           rows[used].results[POLICY_SMT_OFF].median.ticks};
    }
    return policy_crossover(points, used);
}

static void measure_all(unsigned step)
{
    if (!calibrate(step))
        return;
    results_log_bench(step);
    size_t count = plan_rows(step);
    uint64_t crossover = CROSSOVER_NEVER;
    if (bench.core.thread_count == 1) {
        for (enum policy policy = POLICY_GANG; policy < POLICY_COUNT; policy++)
            core_report_skip(step, policies[policy].name, CORE_NO_SMT);
        if (!measure_workloads(step, count, POLICY_NONE, POLICY_FLUSH, crossover))
            return;
    } else {
        if (!measure_workloads(step, count, POLICY_NONE, POLICY_SMT_OFF, crossover))
            return;
        crossover = find_crossover(count);
        results_log_crossover(step, crossover);
        if (!measure_workloads(step, count, POLICY_ADAPTIVE, POLICY_ADAPTIVE, crossover))
            return;
    }
    results_summarise(rows, count, crossover);
}

void l1tf_step(unsigned step)
{
    uint32_t timeout_ms = watchdog_timeout_ms();
    bool is_too_short = timeout_ms < MIN_TIMEOUT_MS;
    if (is_too_short)
        watchdog_set_timeout_ms(MIN_TIMEOUT_MS);
    const char *unavailable = bench_open();
    core_report(step, "the L1TF mitigations", &bench.core, &bench.controls);
    core_say_immunity(&bench.controls);
    if (unavailable) {
        core_report_skip(step, "guest", unavailable);
    } else {
        measure_all(step);
        bench_close();
    }
    if (is_too_short)
        watchdog_set_timeout_ms(timeout_ms);
}
