/* Takes a series of samples of each probe, and subtracts what an empty measurement costs. */
#include "costs/sampler.h"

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

struct measurement {
    const struct probe *probe;
    struct cost *cost;
};

static bool do_nothing(void)
{
    return true;
}

/*
 * No samples if the CPU refuses. The pointer is volatile so that the empty measurement pays for the
 * same call as the others.
 */
static struct spread take_series(probe_operation set_up, volatile probe_operation operation,
                                 uint64_t overhead)
{
    static uint64_t samples[MOST_SAMPLES];
    uint64_t deadline = clock_deadline_ms(SERIES_LIMIT_MS);
    size_t count = 0;
    for (unsigned turn = 0; count < MOST_SAMPLES; turn++) {
        bool accepted = !set_up || set_up();
        hardware_fence(); /* or the set-up's stores would drain inside the sample */
        uint64_t start = hardware_tsc();
        accepted &= operation();
        samples[count] = hardware_tsc() - start;
        if (!accepted)
            return (struct spread){0};
        percpu_heartbeat(percpu_self());
        count += turn >= WARM_UP_SAMPLES;
        if (count >= FEWEST_SAMPLES && clock_has_passed(deadline))
            break;
    }
    return statistics_spread(samples, count, overhead);
}

static void measure(const struct probe *probe, struct cost *cost)
{
    uint64_t overhead =
        take_series(NULL, probe->subtracts_warm ? probe->operation : do_nothing, 0).median;
    cost->spread = take_series(probe->set_up, probe->operation, overhead);
    if (!cost->spread.samples)
        cost->skipped = "CPUID announces it, but the CPU refuses the write";
}

/* The lead is the partner, since it is never the boot CPU and so may take interrupts. */
static void measure_with_partner(unsigned thread, void *context)
{
    const struct measurement *measurement = context;
    const struct probe_partner *partner = measurement->probe->partner;
    if (thread == THREAD_LEAD) {
        partner->serve();
        return;
    }
    partner->begin();
    measure(measurement->probe, measurement->cost);
    partner->end();
}

static void measure_alone(unsigned thread, void *context)
{
    (void)thread;
    struct costs *costs = context;
    costs->controls = controls_read();
    for (uint64_t end = clock_deadline_ms(WARM_UP_MS); !clock_has_passed(end);) {
        working_set_walk();
        percpu_heartbeat(percpu_self());
    }
    for (size_t i = 0; probes[i].name; i++) {
        if (probes[i].unavailable)
            costs->of[i].skipped = probes[i].unavailable(&costs->controls);
        if (!costs->of[i].skipped && !probes[i].partner)
            measure(&probes[i], &costs->of[i]);
    }
}

void sampler_measure(const struct core *core, struct costs *costs)
{
    *costs = (struct costs){0};
    working_set_create();
    core_run(core, 1, "costs", measure_alone, costs);
    for (size_t i = 0; probes[i].name; i++) {
        if (costs->of[i].skipped || !probes[i].partner)
            continue;
        if (core->thread_count == 1)
            costs->of[i].skipped = CORE_NO_SMT;
        else
            core_run(core, THREAD_LIMIT, "costs", measure_with_partner,
                     &(struct measurement){&probes[i], &costs->of[i]});
    }
}
