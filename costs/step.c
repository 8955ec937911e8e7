/* `steps=costs`: samples every probe, and logs and tabulates the figures. */
#include "costs/core.h"
#include "costs/sampler.h"
#include "costs/steps.h"
#include "kernel/cpu/clock.h"
#include "kernel/log.h"
#include "kernel/summary.h"

#define NS_PER_SECOND UINT64_C(1000000000)

static struct {
    bool exists;
    unsigned step;
    struct costs costs;
} earlier;

/* Nanoseconds, or ticks if the rate is unknown. */
static struct duration_text time_text(const struct costs *costs, size_t row, uint64_t ticks)
{
    struct duration_text text = {"absent"};
    uint64_t hz = clock_rate();
    if (hz)
        ticks = ticks / hz * NS_PER_SECOND + (ticks % hz * NS_PER_SECOND + hz / 2) / hz;
    if (!costs->of[row].skipped)
        text_format(text.number, sizeof(text.number), "%lu", ticks);
    return text;
}

static void add_row(const struct costs *costs, size_t row)
{
    const struct spread *spread = &costs->of[row].spread;
    char before[32] = "";
    if (earlier.exists)
        text_format(before, sizeof(before), "%16s",
                    time_text(&earlier.costs, row, earlier.costs.of[row].spread.median).number);
    summary_add("  %-22s%10s%10s%10s%s", probes[row].name,
                time_text(costs, row, spread->min).number,
                time_text(costs, row, spread->median).number,
                time_text(costs, row, spread->p99).number, before);
}

static void add_table(const struct costs *costs)
{
    char before[24] = "";
    if (earlier.exists)
        text_format(before, sizeof(before), "   step %u median", earlier.step);
    summary_add("  %-22s%10s%10s%10s%s", clock_rate() ? "operation (ns)" : "operation (ticks)",
                "min", "median", "p99", before);
    for (size_t row = 0; probes[row].name; row++) {
        if (!costs->of[row].skipped || (earlier.exists && !earlier.costs.of[row].skipped))
            add_row(costs, row);
    }
    if (costs->controls.verw == VERW_UNKNOWN)
        summary_add("  Whether VERW clears buffers on this CPU is not known.");
    else if (costs->controls.verw == VERW_PLAIN)
        summary_add("  VERW clears no buffers on this CPU as it stands.");
    else if (earlier.exists && earlier.costs.controls.verw == VERW_PLAIN)
        summary_add("  VERW now clears buffers; in step %u it did not.", earlier.step);
}

void costs_step(unsigned step)
{
    struct core core = core_choose();
    struct costs costs;
    sampler_measure(&core, &costs);

    core_report(step, "the cost of one operation", &core, &costs.controls);
    add_table(&costs);
    for (size_t row = 0; probes[row].name; row++) {
        const struct spread *spread = &costs.of[row].spread;
        if (costs.of[row].skipped)
            core_report_skip(step, probes[row].name, costs.of[row].skipped);
        else
            log_record("cost", "step=%u name=%s min=%lu median=%lu p99=%lu samples=%zu", step,
                       probes[row].name, spread->min, spread->median, spread->p99, spread->samples);
    }
    earlier.exists = true;
    earlier.step = step;
    earlier.costs = costs;
}
