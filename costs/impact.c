/* The verdict on each probe, and on the core's clock, as records and in words. */
#include "costs/impact.h"

#include "kernel/cpu/clock.h"
#include "kernel/firmware/machine.h"
#include "kernel/log.h"
#include "kernel/summary.h"

static const char *const verdict_names[] = {"slower", "faster", "same", "unsure"};

static enum verdict log_verdict(struct estimate ratio)
{
    enum verdict verdict = statistics_verdict(ratio);
    log_keys("ratio=%s noise=%s verdict=%s", statistics_decimal(ratio.value, 3).number,
             statistics_decimal(ratio.noise, 3).number, verdict_names[verdict]);
    return verdict;
}

static void say_moved(const char *name, struct estimate ratio)
{
    enum verdict verdict = statistics_verdict(ratio);
    uint64_t change = statistics_distance(ratio.value, UNIT);
    enum summary_rank rank = verdict == VERDICT_SLOWER ? SUMMARY_HARM : SUMMARY_ASIDE;
    if (change >= UNIT)
        summary_line(rank, "  %s is %s times %s.", name,
                     statistics_decimal(UNIT + change, 1).number, verdict_names[verdict]);
    else
        summary_line(rank, "  %s is %s%% %s.", name, statistics_decimal(100 * change, 0).number,
                     verdict_names[verdict]);
}

/* True if it moved, came or went. */
static bool report_row(const struct measurement *before, const struct measurement *after,
                       size_t row, unsigned *counts)
{
    const char *was_skipped = before->costs.of[row].skipped;
    const char *is_skipped = after->costs.of[row].skipped;
    if (was_skipped && is_skipped)
        return false;
    char name[48];
    text_format(name, sizeof(name), "%s%s", probes[row].name, after->suffix);
    log_open("impact");
    log_keys("from=%u step=%u name=%s", before->step, after->step, name);
    if (was_skipped || is_skipped) {
        log_keys("verdict=%s", is_skipped ? "gone" : "new");
        log_close();
        if (is_skipped)
            summary_line(SUMMARY_HARM, "  %s is gone: %s.", name, is_skipped);
        else
            summary_line(SUMMARY_ASIDE, "  %s is new.", name);
        return true;
    }
    struct estimate ratio = sampler_compare(probes, row, &before->costs, &after->costs);
    enum verdict verdict = log_verdict(ratio);
    log_close();
    counts[verdict]++;
    if (!statistics_has_moved(verdict))
        return false;
    say_moved(name, ratio);
    return true;
}

/* Only probes that are all the same show that nothing moved. */
static void say_counts(unsigned changed, unsigned same, unsigned unsure)
{
    char answer[32];
    if (changed)
        text_format(answer, sizeof(answer), "%u changed. The rest", changed);
    else
        text_format(answer, sizeof(answer), "%s",
                    !same    ? "Could not tell"
                    : unsure ? "No change shown"
                             : "Nothing moved");
    summary_lead("  %s: %u the same, %u too noisy to tell.", answer, same, unsure);
}

uint64_t impact_report(const struct measurement *before, const struct measurement *after)
{
    uint64_t changed = 0;
    unsigned changed_count = 0, counts[COUNT_OF(verdict_names)] = {0};
    summary_lead("Probes%s, step %u against step %u%s, at 0x%x:", after->suffix, after->step,
                 before->step, machine.is_virtual ? " (virtual)" : "", machine.revision);
    for (size_t row = 0; probes[row].name; row++) {
        if (report_row(before, after, row, counts)) {
            changed |= BIT(row);
            changed_count++;
        }
    }
    say_counts(changed_count, counts[VERDICT_SAME], counts[VERDICT_UNSURE]);
    return changed;
}

/* For a known TSC rate. */
static uint64_t megahertz(const struct measurement *measurement)
{
    uint64_t period = statistics_estimate(&measurement->costs.period).value;
    return (clock_rate() / 1000 + period / 2) / period;
}

void impact_report_clock(const struct measurement *before, const struct measurement *after)
{
    struct estimate ratio = {UNIT, 0};
    log_open("speed");
    log_keys("step=%u name=clock%s", after->step, after->suffix);
    if (clock_rate())
        log_keys("mhz=%lu", megahertz(after));
    if (before) {
        ratio = statistics_compare_medians(&before->costs.period, &after->costs.period);
        log_keys("from=%u", before->step);
        log_verdict(ratio);
    }
    log_close();
    if (statistics_has_moved(statistics_verdict(ratio)))
        say_moved("Apart from that, the core's clock", ratio);
    if (clock_rate())
        summary_add("  The core ran at %lu MHz.", megahertz(after));
}
