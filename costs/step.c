#include "costs/step.h"

#include "costs/core.h"
#include "costs/sampler.h"
#include "kernel/cpu/clock.h"
#include "kernel/log.h"
#include "kernel/summary.h"

#define NS_PER_SECOND UINT64_C(1000000000)

static const char *const names[COST_COUNT] = {
    [COST_FLUSH_MSR] = "flush-msr",
    [COST_FLUSH_MSR_REFILL] = "flush-msr-refill",
    [COST_FLUSH_SOFTWARE] = "flush-software",
    [COST_FLUSH_SOFTWARE_REFILL] = "flush-software-refill",
    [COST_VERW] = "verw",
    [COST_IBPB] = "ibpb",
    [COST_SIBLING_PAUSE] = "sibling-pause",
};

static struct {
    bool exists;
    unsigned step;
    struct costs costs;
} earlier;

/* Nanoseconds, or ticks if the rate is unknown. */
static struct duration_text time_text(const struct costs *costs, enum cost cost, uint64_t ticks)
{
    struct duration_text text = {"absent"};
    uint64_t hz = clock_rate();
    if (hz)
        ticks = ticks / hz * NS_PER_SECOND + (ticks % hz * NS_PER_SECOND + hz / 2) / hz;
    if (!costs->skipped[cost])
        text_format(text.number, sizeof(text.number), "%lu", ticks);
    return text;
}

static void add_row(const struct costs *costs, enum cost cost)
{
    const struct spread *spread = &costs->spreads[cost];
    char before[32] = "";
    if (earlier.exists)
        text_format(before, sizeof(before), "%16s",
                    time_text(&earlier.costs, cost, earlier.costs.spreads[cost].median).number);
    summary_add("  %-22s%10s%10s%10s%s", names[cost], time_text(costs, cost, spread->min).number,
                time_text(costs, cost, spread->median).number,
                time_text(costs, cost, spread->p99).number, before);
}

static void add_table(const struct costs *costs)
{
    char before[24] = "";
    if (earlier.exists)
        text_format(before, sizeof(before), "   step %u median", earlier.step);
    summary_add("  %-22s%10s%10s%10s%s", clock_rate() ? "operation (ns)" : "operation (ticks)",
                "min", "median", "p99", before);
    for (enum cost cost = 0; cost < COST_COUNT; cost++) {
        if (!costs->skipped[cost] || (earlier.exists && !earlier.costs.skipped[cost]))
            add_row(costs, cost);
    }
    if (!costs->controls.verw_clears)
        summary_add("  VERW clears no buffers on this CPU as it stands.");
    else if (earlier.exists && !earlier.costs.controls.verw_clears)
        summary_add("  VERW now clears buffers; in step %u it did not.", earlier.step);
}

void costs_step_take(unsigned step, bool is_virtual)
{
    struct core core = core_choose();
    struct costs costs;
    costs_measure(&core, &costs);

    core_report(step, "the cost of one operation", &core, &costs.controls, is_virtual);
    add_table(&costs);
    for (enum cost cost = 0; cost < COST_COUNT; cost++) {
        const struct spread *spread = &costs.spreads[cost];
        if (costs.skipped[cost])
            core_report_skip(step, names[cost], costs.skipped[cost]);
        else
            log_record("cost", "step=%u name=%s min=%lu median=%lu p99=%lu samples=%zu", step,
                       names[cost], spread->min, spread->median, spread->p99, spread->samples);
    }
    earlier.exists = true;
    earlier.step = step;
    earlier.costs = costs;
}
