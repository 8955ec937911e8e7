/* `steps=costs` and `instructions`: time their rows on a core of each kind, and log the figures. */
#include "costs/forms/values.h"
#include "costs/impact.h"
#include "costs/steps.h"
#include "kernel/cpu/clock.h"
#include "kernel/log.h"
#include "kernel/summary.h"

#define NS_PER_SECOND UINT64_C(1000000000)

enum {
    /* As long as 5 s allow, and for the forms 15 s with the printing. */
    PROBES_LIMIT_MS = 4200,
    FORMS_LIMIT_MS = 2800,
    MOST_TRAPS_NAMED = 40,
};

/* For one kind of core: two measurements, which take turns to be the latest. */
struct history {
    struct measurement of[2];
    unsigned count;
};

static bool prints_all;

void costs_configure(bool all)
{
    prints_all = all;
}

static struct ratio_text short_text(uint64_t thousandths)
{
    return statistics_decimal(thousandths, thousandths < 100 * UNIT);
}

/* Of one operation: nanoseconds, or ticks if the rate is unknown. */
static struct ratio_text time_text(const struct detail *detail, uint64_t ticks)
{
    uint64_t hz = clock_rate();
    if (hz)
        ticks = ticks / hz * NS_PER_SECOND + (ticks % hz * NS_PER_SECOND + hz / 2) / hz;
    return short_text(ticks * UNIT / detail->operations);
}

static struct ratio_text cycles_text(const struct measurement *measurement, size_t row)
{
    if (measurement->costs[row].skipped)
        return (struct ratio_text){"absent"};
    return short_text(statistics_read(&measurement->details[row].cycles).value);
}

/* After the first step it has only what has moved. */
static void add_table(const struct measurement *before, const struct measurement *now)
{
    bool has_heading = false;
    for (size_t row = 0; row < probes_count; row++) {
        const struct cost *cost = &now->costs[row];
        const struct detail *detail = &now->details[row];
        if (cost->skipped || (before && !impact_has_changed(&before->costs[row], cost)))
            continue;
        if (!has_heading)
            summary_add("  %-21s%10s%7s%9s%9s%9s%s",
                        clock_rate() ? "operation (ns)" : "operation (ticks)", "cycles", "noise",
                        "min", "median", "p99", before ? "  old cycles" : "");
        has_heading = true;
        char old[32] = "";
        if (before)
            text_format(old, sizeof(old), "%12s", cycles_text(before, row).number);
        summary_add("  %-21s%10s%6s%%%9s%9s%9s%s", probes_row(row).name,
                    cycles_text(now, row).number,
                    statistics_decimal(100 * cost->reading.noise, 0).number,
                    time_text(detail, detail->spread.min).number,
                    time_text(detail, detail->spread.median).number,
                    time_text(detail, detail->spread.p99).number, old);
    }
}

static void say_verw(const struct measurement *before, enum verw_effect verw)
{
    if (verw == VERW_UNKNOWN)
        summary_add("  Whether VERW clears buffers on this CPU is not known.");
    else if (verw == VERW_PLAIN)
        summary_add("  VERW clears no buffers on this CPU as it stands.");
    else if (before && before->controls.verw == VERW_PLAIN)
        summary_add("  VERW now clears buffers; in step %u it did not.", before->step);
}

/* What it takes to compare the row with one of another log, and to try other rules on it. */
static void log_evidence(const struct measurement *now, size_t row)
{
    const struct cost *cost = &now->costs[row];
    if (row >= probes_count)
        log_keys("family=%s digest=%08x", forms_names + probes_row(row).form->family,
                 values_digest(row - probes_count, now->controls.core_type));
    char series[SERIES_KEPT * 44];
    struct text text = text_in(series, sizeof(series));
    for (size_t i = 0; i < cost->figure.count; i++)
        text_add(&text, "%s%lu/%lu", i ? "," : "", cost->figure.series[i].value,
                 cost->figure.series[i].gauge);
    log_keys("gauge=%s period=%s series=%s", statistics_decimal(cost->reading.gauge, 3).number,
             statistics_decimal(cost->reading.period, 3).number, series);
}

static void log_figures(const struct measurement *now, size_t row, const char *name)
{
    struct probe probe = probes_row(row);
    const struct detail *detail = &now->details[row];
    struct reading reading = now->costs[row].reading;
    log_open(probe.form ? "form" : "cost");
    log_keys("step=%u name=%s", now->step, name);
    if (!probe.form)
        log_keys("min=%lu median=%lu p99=%lu samples=%zu operations=%u", detail->spread.min,
                 detail->spread.median, detail->spread.p99, detail->spread.samples,
                 detail->operations);
    log_keys("cycles=%s noise=%s",
             statistics_decimal(statistics_read(&detail->cycles).value, 3).number,
             statistics_decimal(reading.noise, 3).number);
    if (probe.form || (prints_all && probe.is_chain))
        log_keys("kind=%s", probe.is_chain ? "latency" : "throughput");
    if (probe.subtracts_warm || (probe.in_time && clock_rate()))
        log_keys(probe.in_time ? "ns=%s" : "whole=%s", statistics_decimal(reading.value, 3).number);
    if (prints_all)
        log_evidence(now, row);
    log_close();
}

/* The summary has each skip once: in the first step, or as `gone`. */
static void log_rows(const struct measurement *now, bool is_first)
{
    unsigned timed = 0, listed = 0, trapped = 0;
    for (size_t row = now->first; row < now->end; row++) {
        const char *skipped = now->costs[row].skipped;
        bool is_form = row >= probes_count;
        bool is_wanted = !is_form || now->details[row].is_listed || prints_all;
        char name[64];
        text_format(name, sizeof(name), "%s%s", probes_row(row).name, now->suffix);
        if (!skipped && is_wanted)
            log_figures(now, row, name);
        else if (skipped &&
                 (!is_form || (now->details[row].operations && ++trapped <= MOST_TRAPS_NAMED)))
            (is_first ? core_report_skip : core_log_skip)(now->step, name, skipped);
        timed += is_form && !skipped;
        listed += is_form && !skipped && is_wanted;
    }
    if (now->end == probes_count)
        return;
    unsigned absent = forms_count - timed - trapped;
    log_record("forms", "step=%u timed=%u listed=%u trapped=%u absent=%u", now->step, timed, listed,
               trapped, absent);
    summary_add("  %u forms were timed, of which the log lists %u. %u trap, and the CPU lacks %u.",
                timed, listed, trapped, absent);
}

static void report(const struct core *core, const struct measurement *before,
                   struct measurement *now)
{
    core_report(now->step, now->first ? "the instruction forms" : "the cost of one operation", core,
                &now->controls);
    if (now->end > probes_count)
        impact_choose_forms(before, now);
    if (before)
        impact_report(before, now);
    impact_report_clock(before, now);
    if (!now->first) {
        add_table(before, now);
        say_verw(before, now->controls.verw);
        if (!before)
            core_say_immunity(&now->controls);
    }
    log_rows(now, !before);
}

/* Gives the highest unrest. */
static uint64_t run(unsigned step, struct history kinds[2], size_t first, size_t end,
                    uint64_t limit_ms)
{
    uint64_t unrest = 0;
    struct core core = core_choose();
    for (struct history *kind = kinds; kind < kinds + 2; kind++) {
        const struct measurement *before = kind->count ? &kind->of[(kind->count - 1) % 2] : NULL;
        struct measurement *now = &kind->of[kind->count++ % 2];
        *now = (struct measurement){step, first, end, .costs = now->costs, .details = now->details};
        measure_rows(&core, now, before, limit_ms);
        enum core_type type = now->controls.core_type;
        if (kind != kinds)
            text_format(now->suffix, sizeof(now->suffix), "@%s", controls_core_type_name(type));
        report(&core, before, now);
        unrest = larger(unrest, now->unrest);
        if (kind != kinds || type == CORE_UNIFORM || !core_choose_other_than(type, &core))
            break;
    }
    return unrest;
}

void costs_step(unsigned step)
{
    static struct history kinds[2];
    run(step, kinds, 0, probes_count, PROBES_LIMIT_MS);
}

void instructions_step(unsigned step)
{
    static struct history kinds[2];
    values_check(step);
    run(step, kinds, probes_count, probes_count + forms_count, FORMS_LIMIT_MS);
}

uint64_t costs_and_instructions(uint64_t limit_ms)
{
    static struct history kinds[2];
    values_check(0);
    return run(0, kinds, 0, probes_count + forms_count, limit_ms);
}
