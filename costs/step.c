/* `steps=costs`: samples every probe on a core of each kind, and logs and tabulates the figures. */
#include "costs/impact.h"
#include "costs/steps.h"
#include "kernel/cpu/clock.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "kernel/summary.h"

#define NS_PER_SECOND UINT64_C(1000000000)
#define EVERY_ROW UINT64_MAX

/* For each kind of core: the latest measurement, and room for the next. */
static struct history {
    struct measurement *latest, *spare;
} first_kind, second_kind;

static struct ratio_text short_text(uint64_t thousandths)
{
    return statistics_decimal(thousandths, thousandths < 100 * UNIT);
}

/* Of one operation: nanoseconds, or ticks if the rate is unknown. */
static struct ratio_text time_text(const struct probe *probe, uint64_t ticks)
{
    uint64_t hz = clock_rate();
    if (hz)
        ticks = ticks / hz * NS_PER_SECOND + (ticks % hz * NS_PER_SECOND + hz / 2) / hz;
    return short_text(ticks * UNIT / probe->operations);
}

static struct ratio_text cycles_text(const struct cost *cost)
{
    if (cost->skipped)
        return (struct ratio_text){"absent"};
    return short_text(statistics_estimate(&cost->cycles).value);
}

static void add_table(const struct measurement *before, const struct costs *costs, uint64_t rows)
{
    summary_add("  %-21s%10s%7s%9s%9s%9s%s", clock_rate() ? "operation (ns)" : "operation (ticks)",
                "cycles", "noise", "min", "median", "p99", before ? "  old cycles" : "");
    for (size_t row = 0; probes[row].name; row++) {
        const struct probe *probe = &probes[row];
        const struct cost *cost = &costs->of[row];
        if (cost->skipped || !(rows & BIT(row)))
            continue;
        char old[32] = "";
        if (before)
            text_format(old, sizeof(old), "%12s", cycles_text(&before->costs.of[row]).number);
        summary_add("  %-21s%10s%6s%%%9s%9s%9s%s", probe->name, cycles_text(cost).number,
                    statistics_decimal(100 * statistics_estimate(&cost->cycles).noise, 0).number,
                    time_text(probe, cost->spread.min).number,
                    time_text(probe, cost->spread.median).number,
                    time_text(probe, cost->spread.p99).number, old);
    }
}

static void say_verw(const struct measurement *before, enum verw_effect verw)
{
    if (verw == VERW_UNKNOWN)
        summary_add("  Whether VERW clears buffers on this CPU is not known.");
    else if (verw == VERW_PLAIN)
        summary_add("  VERW clears no buffers on this CPU as it stands.");
    else if (before && before->costs.controls.verw == VERW_PLAIN)
        summary_add("  VERW now clears buffers; in step %u it did not.", before->step);
}

/* The summary has each skip once: in the first step, or as `gone`. */
static void log_row(const struct measurement *now, size_t row, bool is_first)
{
    const struct cost *cost = &now->costs.of[row];
    char name[48];
    text_format(name, sizeof(name), "%s%s", probes[row].name, now->suffix);
    if (cost->skipped) {
        (is_first ? core_report_skip : core_log_skip)(now->step, name, cost->skipped);
        return;
    }
    struct estimate cycles = statistics_estimate(&cost->cycles);
    log_record("cost",
               "step=%u name=%s min=%lu median=%lu p99=%lu samples=%zu operations=%u cycles=%s "
               "noise=%s",
               now->step, name, cost->spread.min, cost->spread.median, cost->spread.p99,
               cost->spread.samples, probes[row].operations,
               statistics_decimal(cycles.value, 3).number,
               statistics_decimal(cycles.noise, 3).number);
}

/* After the first step the summary tabulates only what has moved. */
static void report(const struct core *core, const struct measurement *before,
                   const struct measurement *now)
{
    core_report(now->step, "the cost of one operation", core, &now->costs.controls);
    uint64_t rows = before ? impact_report(before, now) : EVERY_ROW;
    impact_report_clock(before, now);
    if (rows)
        add_table(before, &now->costs, rows);
    say_verw(before, now->costs.controls.verw);
    if (!before)
        core_say_immunity(&now->costs.controls);
    for (size_t row = 0; probes[row].name; row++)
        log_row(now, row, !before);
}

static void measure(unsigned step, const struct core *core, struct history *history)
{
    struct measurement *before = history->latest;
    struct measurement *now =
        history->spare ? history->spare : memory_allocate(sizeof(*now), "the costs");
    now->step = step;
    sampler_measure(core, probes, &now->costs);
    if (history == &second_kind)
        text_format(now->suffix, sizeof(now->suffix), "@%s",
                    controls_core_type_name(now->costs.controls.core_type));
    report(core, before, now);
    *history = (struct history){.latest = now, .spare = before};
}

void costs_step(unsigned step)
{
    struct core core = core_choose();
    measure(step, &core, &first_kind);
    enum core_type type = first_kind.latest->costs.controls.core_type;
    if (type != CORE_UNIFORM && core_choose_other_than(type, &core))
        measure(step, &core, &second_kind);
}
