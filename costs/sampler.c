#include "costs/sampler.h"

#include "costs/instructions.h"
#include "costs/pause.h"
#include "costs/working_set.h"
#include "kernel/cpu/clock.h"

enum {
    WARM_UP_SAMPLES = 16,
    MOST_SAMPLES = 1000,
    /* Where an operation is slow, as under a hypervisor, time ends the series, but not too soon. */
    FEWEST_SAMPLES = 100,
    SERIES_LIMIT_MS = 250,
    /* For the core to leave its idle clock rate. */
    WARM_UP_MS = 20,
};

static uint64_t operation_samples[MOST_SAMPLES], walk_samples[MOST_SAMPLES];

static bool do_nothing(void)
{
    return true;
}

static bool do_verw(void)
{
    instructions_verw();
    return true;
}

/*
 * Times `operation`, and with `walks` the walk over the working set after it, which also makes the
 * set warm and dirty for the next. Gives the number of samples; 0 if the operation is refused.
 * The pointer is volatile so that the empty measurement pays for the same call as the others.
 */
static size_t take_samples(bool (*volatile operation)(void), bool walks)
{
    uint64_t deadline = clock_deadline_ms(SERIES_LIMIT_MS);
    size_t count = 0;
    for (unsigned turn = 0; count < MOST_SAMPLES; turn++) {
        hardware_fence(); /* or the last walk's stores would drain inside the sample */
        uint64_t start = hardware_tsc();
        bool accepted = operation();
        uint64_t middle = hardware_tsc();
        if (walks)
            working_set_walk();
        walk_samples[count] = hardware_tsc() - middle;
        operation_samples[count] = middle - start;
        if (!accepted)
            return 0;
        percpu_heartbeat(percpu_self());
        count += turn >= WARM_UP_SAMPLES;
        if (count >= FEWEST_SAMPLES && clock_has_passed(deadline))
            break;
    }
    return count;
}

static size_t measure(struct costs *costs, enum cost cost, bool (*operation)(void), bool walks)
{
    size_t count = costs->skipped[cost] ? 0 : take_samples(operation, walks);
    if (count)
        costs->spreads[cost] = statistics_spread(operation_samples, count, costs->overhead);
    else if (!costs->skipped[cost])
        costs->skipped[cost] = "CPUID announces it, but the CPU refuses the write";
    return count;
}

static void measure_flush(struct costs *costs, enum cost flush, enum cost refill,
                          bool (*operation)(void), uint64_t warm_walk)
{
    size_t count = measure(costs, flush, operation, true);
    if (count)
        costs->spreads[refill] = statistics_spread(walk_samples, count, warm_walk);
    costs->skipped[refill] = costs->skipped[flush];
}

static void measure_alone(unsigned thread, void *context)
{
    (void)thread;
    struct costs *costs = context;
    costs->controls = controls_read();
    if (!costs->controls.flush_msr)
        costs->skipped[COST_FLUSH_MSR] = "the CPU has no L1D flush MSR";
    if (!costs->controls.ibpb)
        costs->skipped[COST_IBPB] = "the CPU has no IBPB";

    for (uint64_t end = clock_deadline_ms(WARM_UP_MS); !clock_has_passed(end);) {
        working_set_walk();
        percpu_heartbeat(percpu_self());
    }
    size_t count = take_samples(do_nothing, true);
    costs->overhead = statistics_spread(operation_samples, count, 0).median;
    uint64_t warm_walk = statistics_spread(walk_samples, count, 0).median;

    measure_flush(costs, COST_FLUSH_MSR, COST_FLUSH_MSR_REFILL, controls_flush_by_msr, warm_walk);
    measure_flush(costs, COST_FLUSH_SOFTWARE, COST_FLUSH_SOFTWARE_REFILL,
                  working_set_flush_by_software, warm_walk);
    measure(costs, COST_VERW, do_verw, false);
    measure(costs, COST_IBPB, controls_ibpb, false);
}

/* The lead is the one paused, since it is never the boot CPU. */
static void measure_pause(unsigned thread, void *context)
{
    if (thread == THREAD_LEAD) {
        pause_serve();
        return;
    }
    pause_await_target();
    measure(context, COST_SIBLING_PAUSE, pause_and_resume, false);
    pause_end();
}

void costs_measure(const struct core *core, struct costs *costs)
{
    *costs = (struct costs){0};
    working_set_create();
    core_run(core, 1, PHASE_COSTS, measure_alone, costs);
    if (core->thread_count == 1) {
        costs->skipped[COST_SIBLING_PAUSE] = CORE_NO_SMT;
        return;
    }
    pause_begin(core->threads[THREAD_LEAD]);
    core_run(core, THREAD_LIMIT, PHASE_COSTS, measure_pause, costs);
}
