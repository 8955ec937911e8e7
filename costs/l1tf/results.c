/* Logs the l1tf step's records, and builds its tables. */
#include "costs/l1tf/results.h"

#include "costs/core.h"
#include "costs/impact.h"
#include "costs/l1tf/bench.h"
#include "kernel/cpu/clock.h"
#include "kernel/lib/bytes.h"
#include "kernel/lib/statistics.h"
#include "kernel/log.h"
#include "kernel/summary.h"

enum {
    ROW_SIZE = 128,
};

/* A sum over the core needs the event on both threads. */
static const char *why_not_counted(enum event event)
{
    for (unsigned i = 0; i < bench.core.thread_count; i++) {
        if (bench.threads[i].counters.missing[event])
            return bench.threads[i].counters.missing[event];
    }
    return NULL;
}

static const char *why_no_ipc(void)
{
    const char *reason = why_not_counted(EVENT_INSTRUCTIONS);
    return reason ? reason : why_not_counted(EVENT_CYCLES);
}

static const char *flush_method(void)
{
    return bench.flushes_by_msr ? "msr" : "software";
}

void results_log_bench(unsigned step)
{
    log_record("guest", "step=%u threads=%u flush=%s vpid=%s timer_hz=%lu steps_per_second=%lu",
               step, bench.core.thread_count, flush_method(),
               bench.threads[THREAD_LEAD].guest.support.has_vpid ? "yes" : "no", bench.timer_hz,
               bench.steps_per_second);
    if (why_no_ipc())
        core_report_skip(step, "ipc", why_no_ipc());
    if (why_not_counted(EVENT_L1D_MISSES))
        core_report_skip(step, "l1d-misses", why_not_counted(EVENT_L1D_MISSES));
    if (!clock_rate())
        summary_add("  The TSC's rate is unknown, so exit rates assume 5 GHz.");
}

static struct ratio_text ipc_of(const struct trial *trial)
{
    return statistics_ratio(trial->counts.of[EVENT_INSTRUCTIONS], trial->counts.of[EVENT_CYCLES]);
}

void results_log(unsigned step, const struct result_row *row, enum policy policy)
{
    const struct result *result = &row->results[policy];
    const struct trial *trial = &result->median;
    log_open("l1tf");
    log_keys("step=%u workload=%s", step, workload_name(&row->workload));
    if (row->workload.kind == WORKLOAD_SWEEP)
        log_keys("rate=%lu", row->workload.rate);
    log_keys("policy=%s ticks=%lu exits=%lu min=%lu max=%lu rounds=%u work=%lu pauses=%lu "
             "flushes=%lu strays=%lu overlap=%lu verified=%s",
             policies[policy].name, trial->ticks, trial->exits, result->fastest, result->slowest,
             result->rounds, trial->steps, trial->pauses, trial->flushes, trial->strays,
             trial->overlap, trial->verified ? "yes" : "no");
    if (policy != POLICY_NONE && result->reading.value)
        impact_log_verdict(statistics_compare(row->results[POLICY_NONE].reading, result->reading));
    if (policy == POLICY_ADAPTIVE)
        log_keys("to_smt_off=%u to_gang=%u", trial->to_smt_off, trial->to_gang);
    if (!why_no_ipc())
        log_keys("instructions=%lu cycles=%lu ipc=%s", trial->counts.of[EVENT_INSTRUCTIONS],
                 trial->counts.of[EVENT_CYCLES], ipc_of(trial).number);
    if (!why_not_counted(EVENT_L1D_MISSES))
        log_keys("l1d_misses=%lu", trial->counts.of[EVENT_L1D_MISSES]);
    log_close();
}

void results_log_crossover(unsigned step, uint64_t crossover)
{
    if (crossover == CROSSOVER_NEVER)
        log_record("crossover", "step=%u rate=never", step);
    else
        log_record("crossover", "step=%u rate=%lu", step, crossover);
}

typedef struct ratio_text (*cell_maker)(const struct result_row *row, const struct trial *trial);

static struct ratio_text slowdown_cell(const struct result_row *row, const struct trial *trial)
{
    return statistics_ratio(trial->ticks, row->results[POLICY_NONE].median.ticks);
}

static struct ratio_text ipc_cell(const struct result_row *row, const struct trial *trial)
{
    (void)row;
    return ipc_of(trial);
}

static struct ratio_text misses_cell(const struct result_row *row, const struct trial *trial)
{
    (void)row;
    struct ratio_text text;
    text_format(text.number, sizeof(text.number), "%lu", trial->counts.of[EVENT_L1D_MISSES]);
    return text;
}

static void add_row(const struct result_row *row, cell_maker make_cell)
{
    char line[ROW_SIZE];
    struct text text = text_in(line, sizeof(line));
    text_add(&text, "%-8s", workload_name(&row->workload));
    if (row->workload.rate)
        text_add(&text, " %9lu", row->workload.rate);
    else
        text_add(&text, "%10s", "varies");
    for (enum policy policy = 0; policy < POLICY_COUNT; policy++) {
        const struct result *result = &row->results[policy];
        if (result->rounds)
            text_add(&text, policy == POLICY_GANG_FLUSH ? " %11s" : " %8s",
                     make_cell(row, &result->median).number);
    }
    summary_add("  %s", line);
}

static void add_table(const char *title, const struct result_row *rows, size_t count,
                      cell_maker make_cell)
{
    char line[ROW_SIZE];
    struct text text = text_in(line, sizeof(line));
    for (enum policy policy = 0; policy < POLICY_COUNT; policy++) {
        if (rows[0].results[policy].rounds)
            text_add(&text, policy == POLICY_GANG_FLUSH ? " %11s" : " %8s", policies[policy].name);
    }
    summary_add("  %s:", title);
    summary_add("  %-8s%10s%s", "workload", "exits/s", line);
    for (size_t i = 0; i < count; i++) {
        if (make_cell == slowdown_cell || rows[i].workload.kind != WORKLOAD_SWEEP)
            add_row(&rows[i], make_cell);
    }
}

static void add_crossover(uint64_t crossover)
{
    if (crossover == CROSSOVER_NEVER)
        summary_line(SUMMARY_NOTABLE,
                     "  smt-off never overtakes gang, so adaptive stays with gang.");
    else if (crossover == CROSSOVER_ALWAYS)
        summary_line(SUMMARY_NOTABLE,
                     "  smt-off beats gang from the lowest rate on, so adaptive keeps SMT off.");
    else
        summary_line(SUMMARY_NOTABLE,
                     "  smt-off overtakes gang at %lu exits a second, adaptive's threshold.",
                     crossover);
}

static void add_self_checks(const struct result_row *rows, size_t count)
{
    uint64_t free_overlap = 0, gang_overlap = 0;
    for (size_t i = 0; i < count; i++) {
        const struct trial *adaptive = &rows[i].results[POLICY_ADAPTIVE].median;
        if (rows[i].workload.kind == WORKLOAD_BURST)
            summary_add("  In burst, adaptive's switches: %u to smt-off, %u back to gang.",
                        adaptive->to_smt_off, adaptive->to_gang);
        free_overlap += rows[i].results[POLICY_NONE].median.overlap;
        gang_overlap += rows[i].results[POLICY_GANG].median.overlap;
    }
    summary_add("  Guest steps beside the sibling's exit handler: %lu under none, %lu under gang.",
                free_overlap, gang_overlap);
}

void results_summarise(const struct result_row *rows, size_t count, uint64_t crossover)
{
    add_table("Slowdown against none", rows, count, slowdown_cell);
    if (!why_no_ipc())
        add_table("Instructions per cycle of the core", rows, count, ipc_cell);
    if (!why_not_counted(EVENT_L1D_MISSES))
        add_table("L1D misses", rows, count, misses_cell);
    summary_add("  A rate is exits for each second that one thread spends in the guest.");
    summary_add("  L1D is flushed by %s.", bench.flushes_by_msr ? "MSR" : "software");
    if (bench.core.thread_count > 1) {
        add_crossover(crossover);
        add_self_checks(rows, count);
    }
}
