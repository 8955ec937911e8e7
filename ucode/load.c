/*
 * The main job. A run has four stages, and each reads only what those before it have written:
 *
 *   plan.c    struct plan      what each CPU is to load
 *   window.c  struct window    what happened while the CPUs were stopped
 *   judge.c   struct verdict   what that means
 *   report.c                   the records
 */
#include "ucode/load.h"

#include "kernel/ending.h"
#include "kernel/firmware/machine.h"
#include "kernel/log.h"
#include "ucode/ladder.h"
#include "ucode/report.h"

/* A run under way, kept where the report of an aborted boot can finish it. */
struct progress {
    struct plan plan;
    struct window window;
    struct verdict verdict;
    bool is_judged, is_reported;
    size_t records_logged;
};

static struct {
    const struct load_options *options;
    const struct catalog *catalog;
    struct cmdline_list modes;
    unsigned runs_wanted, runs_begun;
    bool flush, nmi;
    struct ladder ladder;
    bool writes_forbidden; /* the machine is in a state that nobody asked for */

    /* A CPU that seems hung may come back to `normal`, so an abort puts later runs in `spare`. */
    struct progress normal, spare, *latest;
    bool failure_reported;
} load;

static const struct survey *boot_survey(void)
{
    return &survey_latest()[cpus.boot->index];
}

static bool given_or(uint32_t given, bool otherwise)
{
    return given == SWITCH_NOT_GIVEN ? otherwise : given;
}

static struct run next_run(void)
{
    const struct load_options *options = load.options;
    size_t item = load.runs_begun % load.modes.count;
    enum mode mode = load.modes.values[item];
    bool loads = mode_loads(mode), is_rung = load.ladder.is_on_rung;
    return (struct run){
        .number = load.runs_begun,
        .is_rung = is_rung,
        .mode = mode,
        .like = like_names[options->like],
        .request = {.has_revision = is_rung || options->revisions.count,
                    .revision = is_rung ? load.ladder.rung : options->revisions.values[item],
                    .reload = options->reload,
                    .force = mode != MODE_EMPTY && options->force},
        .width = mode == MODE_INSPECT ? 0 : options->width,
        .state = cpus.threads > 1 ? options->state : STATE_SPIN,
        .nmi = load.nmi,
        .announced_scope = options->announced_scope,
        .flush = loads && load.flush,
        .dirty_cache = loads && options->dirty_cache,
        .stage = loads &&
                 given_or(options->stage, likes[options->like].stages && boot_survey()->can_stage),
    };
}

static void begin_run(struct progress *progress, const struct run *run)
{
    plan_init(&progress->plan, run);
    window_clear(&progress->window);
    progress->is_judged = progress->is_reported = false;
    progress->records_logged = 0;
    load.latest = progress;
    load.runs_begun += !run->is_baseline;
}

/* Printing takes seconds. If a trap falls into them, a second call gives what is still missing. */
static void judge_and_report(struct progress *progress)
{
    const struct plan *plan = &progress->plan;
    const struct window *window = &progress->window;
    struct verdict *verdict = &progress->verdict;
    if (!progress->is_judged) {
        judge_run(plan, window, verdict);
        for (size_t i = 0; i < cpus.count; i++)
            survey_set_revision(&cpus.all[i], verdict->cpus[i].after);
        progress->is_judged = true;
        judge_explain(plan, window, verdict);
    }
    report_records(plan, window, verdict, &progress->records_logged);
    progress->is_reported = true;
    report_summary(plan, window, verdict);
}

static void do_run(struct run run)
{
    struct plan *plan = &load.normal.plan;
    const struct verdict *verdict = &load.normal.verdict;

    begin_run(&load.normal, &run);
    if (run.mode == MODE_EMPTY || (!load.writes_forbidden && plan_load(plan, load.catalog)))
        window_run(plan, &load.normal.window);
    judge_and_report(&load.normal);
    if (run.is_rung && outcome_passes(verdict->outcome))
        ladder_note_climbed(&load.ladder, load.normal.window.ticks);

    load.writes_forbidden |= verdict->outcome <= OUTCOME_MISMATCH || verdict->guests_failed ||
                             (run.is_baseline && !outcome_passes(verdict->outcome));
    if (verdict->writes)
        survey_take();
    if (!run.is_baseline) {
        const char *lost = verdict->writes ? survey_log_changes(run.number, plan->surveys) : NULL;
        report_live(plan, verdict, lost);
    }
}

static unsigned runs_per_step(void)
{
    return (unsigned)load.modes.count * load.options->repeat;
}

bool load_next_rung(void)
{
    if (!log_first_error() && ladder_next(&load.ladder, load.catalog, load.options->force))
        return true;
    ladder_sum_up(&load.ladder);
    return false;
}

void load_step(unsigned step)
{
    (void)step;
    /* If there is no rung to take, an ordinary run says why. */
    if (!load.runs_begun)
        ladder_next(&load.ladder, load.catalog, load.options->force);
    for (unsigned i = 0; i < runs_per_step(); i++)
        do_run(next_run());
}

/* NULL if `baseline=` has none for this machine. */
static const struct baseline *own_baseline(void)
{
    const struct baselines *all = &load.options->baselines;
    const struct ucode_cpu *cpu = &boot_survey()->cpu;
    for (const struct baseline *one = all->of; one < all->of + all->count; one++) {
        if ((!one->signature || one->signature == cpu->signature) &&
            one->platforms & BIT(cpu->platform))
            return one;
    }
    return NULL;
}

void load_check(void)
{
    const struct load_options *options = load.options;
    states_prepare(options->state);
    if (cmdline_count(&load.modes, MODE_INSPECT) == load.modes.count)
        ladder_log_newer(load.catalog);
    if (options->each_revision)
        ladder_build(&load.ladder, load.catalog,
                     own_baseline() ? own_baseline()->revision : boot_survey()->cpu.running);
    if (!any_mode_loads(&load.modes) && (given_or(options->flush, false) || options->dirty_cache ||
                                         given_or(options->stage, false)))
        log_note("no-effect", "flush=, cache= and stage= have no effect, since no mode loads");
    bool ramps = cmdline_count(&load.modes, MODE_RAMP);
    if (ramps && cpus.cores <= 2)
        log_warning("no-curve", "a ramp on one or two cores has no curve: each core loads alone");
    else if (ramps && cpus_count_of(boot_survey()->write_scope) < cpus.cores)
        log_warning("no-curve",
                    "one write updates a whole %s, so later waves of a ramp find cores updated; "
                    "to time every core's write, use mode=parallel",
                    intel_scope_name(boot_survey()->write_scope));
}

void load_baseline(void)
{
    if (!load.options->baselines.count)
        return;
    if (!own_baseline()) {
        log_error("no-baseline", "baseline= names no revision for CPU 0x%x with platform ID %u",
                  boot_survey()->cpu.signature, boot_survey()->cpu.platform);
        ending_abort();
    }
    /* With nothing but `inspect` asked for, nothing at all is written. */
    bool only_inspects = cmdline_count(&load.modes, MODE_INSPECT) == load.modes.count;
    do_run((struct run){
        .is_baseline = true,
        .mode = only_inspects ? MODE_INSPECT : MODE_LEAD,
        .request = {.has_revision = true,
                    .revision = own_baseline()->revision,
                    .force = load.options->force},
        .flush = load.flush,
    });
}

/* Runs on whichever CPU reports a hang or trap, and again if a further trap interrupts it. */
static void report_remaining_runs(void)
{
    /* Report the failure in the current run, or in the next one if none has started. */
    if (load.latest && !load.latest->is_reported) {
        load.failure_reported = true;
        judge_and_report(load.latest);
    }
    while (load.runs_begun < load.runs_wanted) {
        struct run run = next_run();
        run.is_cancelled = load.failure_reported;
        load.failure_reported = true;
        begin_run(&load.spare, &run);
        judge_and_report(&load.spare);
    }
    ladder_sum_up(&load.ladder);
}

static void allocate(struct progress *progress)
{
    progress->plan.cpus = cpus_allocate(sizeof(struct cpu_plan));
    progress->window.cpus = cpus_allocate(sizeof(struct cpu_result));
    progress->window.stamps = cpus_allocate(sizeof(struct stamps));
    progress->verdict.cpus = cpus_allocate(sizeof(struct cpu_verdict));
}

void load_configure(const struct load_options *options, const struct catalog *catalog,
                    unsigned step_count)
{
    load.options = options;
    load.catalog = catalog;
    load.modes = load_modes(options, catalog->count);
    const struct like *like = &likes[options->like];
    bool is_amd = vendor_ops_for(machine.processor.vendor) == &amd_ops;
    load.flush = given_or(options->flush, !is_amd && like->intel_flush);
    load.nmi = given_or(options->nmi, is_amd ? like->amd_nmi : like->intel_nmi);
    load.runs_wanted = step_count * runs_per_step();
    allocate(&load.normal);
    allocate(&load.spare);
    ending_on_abort(report_remaining_runs);
}
