/* The verdict on each probe and form, and on the core's clock, as records and in words. */
#include "costs/impact.h"

#include "kernel/cpu/clock.h"
#include "kernel/firmware/machine.h"
#include "kernel/log.h"
#include "kernel/summary.h"

enum {
    /* At 115,200 baud these take 10.5 s to print. A later step has two records for each. */
    FIRST_LISTED = 1100,
    LATER_LISTED = 400,
};

/* After the verdicts. */
enum {
    GONE = VERDICT_UNSURE + 1,
    NEW,
    NEITHER,
    OUTCOMES,
};

/* The forms of a family, or a probe by itself. */
struct group {
    const char *family;
    unsigned total;
    struct tally {
        unsigned count;
        size_t row; /* the last one */
        uint64_t least, most;
    } of[OUTCOMES];
};

enum verdict impact_log_verdict(struct estimate ratio)
{
    enum verdict verdict = statistics_verdict(ratio);
    log_keys("ratio=%s noise=%s verdict=%s", statistics_decimal(ratio.value, 3).number,
             statistics_decimal(ratio.noise, 3).number, statistics_verdict_name(verdict));
    return verdict;
}

static unsigned outcome_of(const struct cost *before, const struct cost *after,
                           struct estimate *ratio)
{
    *ratio = (struct estimate){UNIT, 0};
    if (before->skipped || after->skipped)
        return !before->skipped ? GONE : !after->skipped ? NEW : NEITHER;
    *ratio = statistics_compare(before->reading, after->reading);
    return statistics_verdict(*ratio);
}

bool impact_has_changed(const struct cost *before, const struct cost *after)
{
    unsigned outcome = outcome_of(before, after, &(struct estimate){0});
    return outcome != VERDICT_SAME && outcome != VERDICT_UNSURE && outcome != NEITHER;
}

static uint64_t upper_bound(struct estimate ratio)
{
    return (ratio.value * (UNIT + ratio.noise) + UNIT - 1) / UNIT;
}

/* At first, each mnemonic's widest form. Later, what is slower, then what may be. 0 is nothing. */
static uint64_t interest_in(const struct measurement *before, const struct measurement *after,
                            size_t row)
{
    if (after->costs[row].skipped || (before && before->costs[row].skipped))
        return 0;
    if (!before) {
        if (row + 1 == after->end || after->costs[row + 1].skipped)
            return 2;
        const char *name = probes_row(row).name, *next = probes_row(row + 1).name;
        for (; *name && *name != ':' && *name == *next; name++)
            next++;
        return *name == ':' ? 1 : 2;
    }
    struct estimate ratio;
    unsigned outcome = outcome_of(&before->costs[row], &after->costs[row], &ratio);
    if (outcome == VERDICT_SLOWER)
        return BIT(32) + ratio.value;
    return upper_bound(ratio) > UNIT + UNIT / 20 ? upper_bound(ratio) : outcome == VERDICT_FASTER;
}

/* The row breaks ties. */
static uint64_t rank_of(const struct measurement *before, const struct measurement *after,
                        size_t row)
{
    return interest_in(before, after, row) * after->end + row;
}

void impact_choose_forms(const struct measurement *before, struct measurement *after)
{
    size_t room = before ? LATER_LISTED : FIRST_LISTED;
    if (after->controls.core_type != CORE_UNIFORM)
        room /= 2;
    uint64_t *ranks = measure_scratch();
    for (size_t i = 0; i < forms_count; i++)
        ranks[i] = rank_of(before, after, probes_count + i);
    statistics_spread(ranks, forms_count, 0);
    uint64_t lowest = larger(ranks[forms_count - smaller(room, forms_count)], after->end);
    for (size_t row = probes_count; row < after->end; row++)
        after->details[row].is_listed = rank_of(before, after, row) >= lowest;
}

static void say_moved(const char *subject, enum verdict verdict, uint64_t least, uint64_t most)
{
    char amount[64];
    struct text text = text_in(amount, sizeof(amount));
    bool is_large = most >= UNIT;
    if (least < most)
        text_add(&text, "%s to ",
                 statistics_decimal(is_large ? UNIT + least : 100 * least, is_large).number);
    text_add(&text, is_large ? "%s times" : "%s%%",
             statistics_decimal(is_large ? UNIT + most : 100 * most, is_large).number);
    summary_line(verdict == VERDICT_SLOWER ? SUMMARY_HARM : SUMMARY_ASIDE, "  %s %s %s.", subject,
                 amount, statistics_verdict_name(verdict));
}

static void open_impact(const struct measurement *before, const struct measurement *after,
                        const char *name, const struct group *group)
{
    log_open("impact");
    log_keys("from=%u step=%u name=%s%s", before->step, after->step, name, after->suffix);
    if (group && group->family)
        log_keys("family=%s of=%u", group->family, group->total);
}

/* Forms that came or went have one record for their family. */
static void say_outcome(const struct measurement *before, const struct measurement *after,
                        const struct group *group, unsigned outcome)
{
    const struct tally *tally = &group->of[outcome];
    const char *name = tally->count > 1 ? group->family : probes_row(tally->row).name;
    char subject[96];
    struct text text = text_in(subject, sizeof(subject));
    if (tally->count > 1 && tally->count == group->total)
        text_add(&text, "all %u ", group->total);
    else if (tally->count > 1)
        text_add(&text, "%u of %u ", tally->count, group->total);
    text_add(&text, "%s%s %s", name, after->suffix, tally->count > 1 ? "are" : "is");
    if (outcome < GONE) {
        say_moved(subject, outcome, tally->least, tally->most);
        return;
    }
    open_impact(before, after, name, group);
    if (tally->count > 1)
        log_keys("count=%u", tally->count);
    log_keys("verdict=%s", outcome == GONE ? "gone" : "new");
    log_close();
    if (outcome == GONE)
        summary_line(SUMMARY_HARM, "  %s gone: %s.", subject, after->costs[tally->row].skipped);
    else
        summary_line(SUMMARY_ASIDE, "  %s new.", subject);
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

static const char *family_of(size_t row)
{
    return row < probes_count ? NULL : forms_names + probes_row(row).form->family;
}

/* Gives the row after the group. */
static size_t tally_group(const struct measurement *before, const struct measurement *after,
                          size_t row, struct group *group)
{
    *group = (struct group){.family = family_of(row)};
    do {
        struct estimate ratio;
        unsigned outcome = outcome_of(&before->costs[row], &after->costs[row], &ratio);
        struct tally *tally = &group->of[outcome];
        uint64_t change = statistics_distance(ratio.value, UNIT);
        *tally = (struct tally){tally->count + 1, row,
                                tally->count ? smaller(tally->least, change) : change,
                                larger(tally->most, change)};
        group->total += outcome != NEITHER;
    } while (++row < after->end && group->family && family_of(row) == group->family);
    return row;
}

/* The forms that are not listed share one record, whose noise reaches the highest upper bound. */
void impact_report(const struct measurement *before, const struct measurement *after)
{
    unsigned counts[OUTCOMES] = {0}, unlisted = 0;
    uint64_t bound = UNIT;
    summary_lead("%s%s, step %u against step %u%s, at 0x%x:", after->first ? "Forms" : "Probes",
                 after->suffix, after->step, before->step, machine.is_virtual ? " (virtual)" : "",
                 machine.revision);
    for (size_t row = after->first; row < after->end;) {
        struct group group;
        for (size_t end = tally_group(before, after, row, &group); row < end; row++) {
            struct estimate ratio;
            if (outcome_of(&before->costs[row], &after->costs[row], &ratio) >= GONE)
                continue;
            if (group.family && !after->details[row].is_listed) {
                unlisted++;
                bound = larger(bound, upper_bound(ratio));
                continue;
            }
            open_impact(before, after, probes_row(row).name, &group);
            impact_log_verdict(ratio);
            log_close();
        }
        for (unsigned outcome = 0; outcome < NEITHER; outcome++) {
            counts[outcome] += group.of[outcome].count;
            if (group.of[outcome].count && outcome != VERDICT_SAME && outcome != VERDICT_UNSURE)
                say_outcome(before, after, &group, outcome);
        }
    }
    if (unlisted) {
        open_impact(before, after, "other-forms", NULL);
        log_keys("count=%u", unlisted);
        impact_log_verdict((struct estimate){UNIT, bound - UNIT});
        log_close();
    }
    say_counts(counts[VERDICT_SLOWER] + counts[VERDICT_FASTER] + counts[GONE] + counts[NEW],
               counts[VERDICT_SAME], counts[VERDICT_UNSURE]);
}

/* For a known TSC rate. */
static uint64_t megahertz(const struct measurement *measurement)
{
    uint64_t period = statistics_read(&measurement->period).value;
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
        ratio =
            statistics_compare(statistics_read(&before->period), statistics_read(&after->period));
        log_keys("from=%u", before->step);
        impact_log_verdict(ratio);
    }
    log_close();
    uint64_t change = statistics_distance(ratio.value, UNIT);
    if (statistics_has_moved(statistics_verdict(ratio)))
        say_moved("Apart from that, the core's clock is", statistics_verdict(ratio), change,
                  change);
    if (clock_rate())
        summary_add("  The core ran at %lu MHz.", megahertz(after));
}
