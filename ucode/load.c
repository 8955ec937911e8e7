#include "ucode/load.h"

#include "kernel/ending.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "kernel/summary.h"
#include "ucode/changes.h"
#include "ucode/judge.h"
#include "ucode/plan.h"
#include "ucode/report.h"
#include "ucode/run_stage.h"
#include "ucode/run_summary.h"
#include "ucode/run_window.h"

/* It outlives a step, since `steps=` may name `load` more than once. */
static struct {
    const struct options *options;
    const struct catalog *catalog;
    bool is_virtual;
    struct option_list modes;
    const struct sequence *sequence;
    struct survey *surveys, *earlier_surveys;
    struct part *parts, *spare_parts;

    struct run run;
    bool run_is_owed; /* it has begun, and is not reported yet */
    unsigned runs_begun;
    unsigned runs_wanted;
    bool writes_are_over; /* the machine is in a state that nobody asked for */
} step;

static struct option_list modes_of(const struct options *options, const struct catalog *catalog)
{
    if (options->modes.count)
        return options->modes;
    return (struct option_list){{catalog->count ? MODE_PARALLEL : MODE_EMPTY}, 1};
}

static bool has_mode_besides(const struct option_list *modes, enum mode mode)
{
    for (size_t i = 0; i < modes->count; i++) {
        if (modes->values[i] != mode)
            return true;
    }
    return false;
}

static unsigned load_steps_in(const struct options *options)
{
    unsigned count = 0;
    for (size_t i = 0; i < options->steps.count; i++)
        count += options->steps.values[i] == STEP_LOAD;
    return count;
}

static unsigned runs_per_step(void)
{
    return (unsigned)step.modes.count * step.options->repeat;
}

void load_step_check(const struct options *options, const struct catalog *catalog)
{
    if (!load_steps_in(options) && (options->modes.count || options->revisions.count))
        log_warning("no-load-step", "mode= and revision= have no effect, since steps= has no load");
    if (catalog->count)
        return;
    bool loads = options->baseline.count || options->revisions.count;
    for (size_t i = 0; i < options->modes.count; i++)
        loads |= run_mode_loads(options->modes.values[i]);
    if (loads)
        log_error("no-update",
                  "the options ask for a load, but no microcode was given: pass it as a "
                  "boot module, or under UEFI with ucode=");
}

static struct run *begin(struct run *run, enum mode mode, uint32_t width)
{
    *run = (struct run){
        .mode = mode,
        .options = step.options,
        .request = {.force = step.options->force},
        .strategy = strategy_for(mode, width),
        .sequence = step.sequence,
        .surveys = step.surveys,
        .parts = step.parts,
    };
    run->strategy.reach = step.surveys[cpus.boot->index].reach;
    run_plan_nothing(run);
    step.run_is_owed = true;
    return run;
}

static struct run *begin_next_run(struct run *run)
{
    size_t item = step.runs_begun % step.modes.count;
    begin(run, step.modes.values[item], step.options->width);
    run->number = step.runs_begun++;
    run->request.has_revision = step.options->revisions.count;
    run->request.revision = step.options->revisions.values[item];
    run->request.reload = step.options->reload;
    return run;
}

static void judge(struct run *run)
{
    run_judge(run);
    /* If the boot is cut short, no survey comes between this run and the report of the next. */
    for (size_t i = 0; i < cpus.count; i++) {
        if (run_judge_was_read(run, &cpus.all[i]))
            step.surveys[i].cpu.running = run->parts[i].after.number;
    }
    run->is_judged = true;
    run_judge_explain(run, step.is_virtual);
}

/* Printing takes seconds. If a trap falls into them, a second call gives what is still missing. */
static void report(struct run *run)
{
    if (!run->is_judged)
        judge(run);
    if (run->is_baseline) {
        log_record("baseline", "revision=0x%x outcome=%s", run->request.revision,
                   outcome_name(run->outcome));
        step.run_is_owed = false;
        summary_add("Baseline 0x%x: %s", run->request.revision, outcome_name(run->outcome));
    } else {
        run_report(run);
        step.run_is_owed = false;
        run_summary(run, step.is_virtual);
    }
    step.writes_are_over |=
        run->outcome <= OUTCOME_MISMATCH || (run->is_baseline && !outcome_passes(run->outcome));
}

/* Runs on whichever CPU reports the hang or trap. */
static void report_what_is_owed(void)
{
    /* One run bears the failure: the one under way, or else the one that it holds up. */
    bool is_borne = step.run_is_owed;
    if (step.run_is_owed)
        report(&step.run);

    /* A CPU that seems hung may come back, and must then find its run and part as they were. */
    step.parts = step.spare_parts;
    for (; step.runs_begun < step.runs_wanted; is_borne = true) {
        struct run run;
        begin_next_run(&run)->is_cancelled = is_borne;
        report(&run);
    }
}

/* Into the other array, so that the report of a hang never reads a survey that is half made. */
static void survey_anew(void)
{
    struct survey *fresh = step.earlier_surveys;
    survey_all(fresh);
    step.earlier_surveys = step.surveys;
    step.surveys = fresh;
}

static void carry_out(struct run *run)
{
    if (run->mode == MODE_EMPTY) {
        run_window(run);
    } else if (!step.writes_are_over && run_plan_load(run, step.catalog)) {
        if (step.options->stage && !run->is_baseline)
            run_stage(run);
        run_window(run);
    }
    report(run);
    if (!run->writes)
        return;

    survey_anew();
    if (!run->is_baseline)
        changes_report(run->number, step.earlier_surveys, step.surveys);
}

static void load_baseline(void)
{
    /* With nothing but `inspect` asked for, nothing at all is written. */
    struct run *run =
        begin(&step.run, has_mode_besides(&step.modes, MODE_INSPECT) ? MODE_LEAD : MODE_INSPECT, 0);
    run->is_baseline = true;
    run->request.has_revision = true;
    run->request.revision = step.options->baseline.values[0];
    carry_out(run);
}

void load_step_open(const struct options *options, const struct catalog *catalog, bool is_virtual)
{
    step.options = options;
    step.catalog = catalog;
    step.is_virtual = is_virtual;
    step.modes = modes_of(options, catalog);
    step.sequence = sequence_for(processor_vendor());
    step.surveys = memory_allocate(2 * cpus.count * sizeof(struct survey), "the CPUs' state");
    step.earlier_surveys = step.surveys + cpus.count;
    step.parts = memory_allocate(2 * cpus.count * sizeof(struct part), "the CPUs' state");
    step.spare_parts = step.parts + cpus.count;
    step.runs_wanted = load_steps_in(options) * runs_per_step();
    finish_owe(report_what_is_owed);
}

void load_step_take_stand(void)
{
    survey_anew();
    survey_log_uniform(&step.surveys[cpus.boot->index]);
    if (step.options->baseline.count)
        load_baseline();
}

void load_step_take(void)
{
    for (unsigned i = 0; i < runs_per_step(); i++)
        carry_out(begin_next_run(&step.run));
}

void load_step_log_revision(unsigned step_number)
{
    const struct survey *boot = &step.surveys[cpus.boot->index];
    if (!boot->revision_faults)
        log_record("running", "step=%u revision=0x%x", step_number, boot->cpu.running);
}
