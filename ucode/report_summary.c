/* A run as people read it: the freeze, the outcome in words, and a table of the phases. */
#include "kernel/cpu/clock.h"
#include "kernel/firmware/machine.h"
#include "kernel/log.h"
#include "kernel/summary.h"
#include "ucode/report.h"

enum {
    /* Later runs get no table. */
    TABLE_LIMIT = 4,
    LINE_SIZE = 200,
};

static void add_settings(struct text *line, const struct plan *plan, const struct window *window)
{
    const struct run *run = &plan->run;
    if (run->like)
        text_add(line, "like=%s ", run->like);
    text_add(line, "mode=%s", mode_names[run->mode]);
    if (!window->opened)
        return;
    if (run->state != STATE_SPIN)
        text_add(line, " state=%s", state_names[run->state]);
    if (run->announced_scope)
        text_add(line, " scope=announced");
    if (run->width)
        text_add(line, " width=%u", run->width);
    text_add(line, "%s%s%s%s", run->flush ? " flush=on" : "",
             run->dirty_cache ? " cache=dirty" : "", run->nmi ? " nmi=on" : "",
             window->staged ? " stage=on" : "");
}

static void add_time(struct text *line, const struct plan *plan, const struct window *window,
                     const struct verdict *verdict)
{
    struct duration_text time = clock_text_with_unit(window->ticks);
    const char *label = machine.is_virtual ? " (virtual)" : "";
    if (!window->ticks)
        text_add(line, " It was cut short, so it has no total.");
    else if (plan->run.mode == MODE_EMPTY)
        text_add(line, " The rendezvous alone: %s%s.", time.number, label);
    else if (!outcome_passes(verdict->outcome) || !verdict->writes)
        text_add(line, " Elapsed: %s%s, which is not the time of a load.", time.number, label);
    else if (plan->run.mode == MODE_RAMP)
        text_add(line, " All waves (%s): %s%s, which is no OS's freeze.", verdict->kind,
                 time.number, label);
    else
        text_add(line, " Freeze (%s): %s%s; floor, with no work: %s.", verdict->kind, time.number,
                 label, clock_text_with_unit(window->floor).number);
}

/* Speaks of the first CPU that has the run's outcome. */
static void add_outcome(struct text *line, const struct plan *plan, const struct verdict *verdict)
{
    size_t first = 0;
    size_t count = 0;
    for (size_t i = cpus.count; i--;) {
        if (verdict->cpus[i].outcome == verdict->outcome) {
            first = i;
            count++;
        }
    }
    const struct cpu_plan *planned = &plan->cpus[first];
    uint32_t before = planned->before;
    uint32_t target = planned->update ? planned->update->revision : 0;
    if (verdict->outcome == OUTCOME_UPDATED)
        text_add(line, "Updated 0x%x -> 0x%x", before, target);
    else if (verdict->outcome == OUTCOME_RELOADED)
        text_add(line, "Reloaded 0x%x", target);
    else if (verdict->outcome == OUTCOME_READY)
        text_add(line, "Would load 0x%x -> 0x%x", before, target);
    else if (verdict->outcome == OUTCOME_CURRENT)
        text_add(line, "Nothing newer to load than 0x%x", before);
    else if (planned->update)
        text_add(line, "FAILED: 0x%x -> 0x%x ended as %s", before, target,
                 outcome_names[verdict->outcome]);
    else
        text_add(line, "FAILED: %s", outcome_names[verdict->outcome]);

    text_add(line, " on %zu of %zu threads", count, cpus.count);
    if (verdict->writes)
        text_add(line, ", with %zu write%s", verdict->writes, verdict->writes > 1 ? "s" : "");
    text_add(line, ".");
}

static void add_table(const struct stamps *stamps)
{
    summary_add("  %-10s%16s%16s%16s  (%s)", "phase", "first to last", "slowest CPU", "all CPUs",
                clock_unit());
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        struct phase_total total = stamps_total(stamps, phase);
        summary_add("  %-10s%16s%16s%16s", phase_names[phase], clock_text(total.span).number,
                    clock_text(total.max).number, clock_text(total.sum).number);
    }
    struct phase_total load = stamps_total(stamps, PHASE_LOAD);
    if (load.slowest)
        summary_add("  Slowest core: package %u, core %u (CPU %u), %s in load",
                    load.slowest->topology.package, load.slowest->topology.core,
                    load.slowest->percpu.apic_id, clock_text_with_unit(load.max).number);
}

/* Only cores that wrote count: a write may reach others, and a failure stops the later waves. */
static void add_waves(const struct stamps *stamps)
{
    for (size_t wave = 0, threads = 0; threads < cpus.count; wave++) {
        size_t loads = 0;
        uint64_t slowest = 0;
        for (size_t i = 0; i < cpus.count; i++) {
            if (cpus.all[i].wave != wave)
                continue;
            threads++;
            uint64_t ticks = stamps_duration(&stamps[i], PHASE_LOAD);
            loads += ticks != 0;
            slowest = larger(slowest, ticks);
        }
        if (loads)
            summary_add("  Wave %zu, %zu at once: the slowest load took %s", wave, loads,
                        clock_text_with_unit(slowest).number);
    }
}

static void add_state(const struct run *run, const struct stamps *stamps)
{
    uint64_t wake = 0;
    uint64_t stolen = 0;
    for (size_t i = 0; i < cpus.count; i++) {
        wake = larger(wake, stamps_wake(stamps, &cpus.all[i]));
        stolen = larger(stolen, stamps[i].stolen);
    }
    if (run->state == STATE_IDLE)
        summary_add("  The APs slept in %s. The last woke %s after the order.", states_sleep_name(),
                    clock_text_with_unit(wake).number);
    if (run->state == STATE_GUEST)
        summary_add(
            "  The last guest exited %s after the order. The longest gap that a guest saw: %s.",
            clock_text_with_unit(wake).number, clock_text_with_unit(stolen).number);
}

static void warn_of_disturbances(const struct run *run, const struct stamps *stamps)
{
    if (stamps_smis(stamps))
        log_warning("smi",
                    "SMIs fell inside the window of run %u, or just beside it: %u on one CPU",
                    run->number, stamps_smis(stamps));

    static bool slow_clock_reported;
    /* A parallel freeze lasts as long as the slowest core's load. */
    struct core_clocks clocks = stamps_core_clocks(stamps);
    if (clocks.mean_hz && clocks.lowest_hz < clock_rate() / 4 * 3 && !slow_clock_reported) {
        slow_clock_reported = true;
        log_warning(
            "slow-clock",
            "CPU %u, the slowest, ran at %lu MHz in run %u, far below the nominal %lu MHz, so "
            "times may be longer than under an OS; choose a performance profile in firmware "
            "setup, or in Linux before kexec",
            clocks.slowest->percpu.apic_id, clocks.lowest_hz / 1000000, run->number,
            clock_rate() / 1000000);
    }
}

void report_summary(const struct plan *plan, const struct window *window,
                    const struct verdict *verdict)
{
    const struct run *run = &plan->run;
    if (run->is_baseline) {
        summary_lead("Baseline 0x%x: %s", run->request.revision, outcome_names[verdict->outcome]);
        return;
    }
    char buffer[LINE_SIZE];
    struct text line = text_in(buffer, sizeof(buffer));
    text_add(&line, "Run %u, ", run->number);
    add_settings(&line, plan, window);
    text_add(&line, ".");
    if (window->opened)
        add_time(&line, plan, window, verdict);
    summary_lead("%s", buffer);

    line = text_in(buffer, sizeof(buffer));
    if (verdict->outcome != OUTCOME_DONE) {
        add_outcome(&line, plan, verdict);
        summary_lead("  %s", buffer);
    }
    if (run->number < TABLE_LIMIT && window->opened) {
        summary_gap();
        summary_add("Phases of run %u:", run->number);
        add_table(window->stamps);
        if (run->mode == MODE_RAMP)
            add_waves(window->stamps);
        if (window->ticks)
            add_state(run, window->stamps);
    }

    static bool reload_explained;
    if (verdict->outcome == OUTCOME_RELOADED && !reload_explained) {
        summary_lead("  A reload cannot be verified, and need not take as long as an upgrade.");
        reload_explained = true;
    }
    if (window->ticks)
        warn_of_disturbances(run, window->stamps);
}

/* A rung's line stands alone, since its run may have to give way on the screen. */
static void say_not_live(const struct run *run, const char *reason)
{
    if (run->is_rung)
        summary_line(SUMMARY_HARM, "0x%x is not safe to load under a running OS%s.",
                     run->request.revision, reason);
    else
        summary_line(SUMMARY_HARM, "  Not safe to load under a running OS%s.", reason);
}

/* For the whole machine, so the least favourable CPU decides. */
void report_live(const struct plan *plan, const struct verdict *verdict, const char *lost)
{
    char reason[2 * LINE_SIZE] = "";
    if (lost) {
        text_format(reason, sizeof(reason), ": it removes %s", lost);
        say_not_live(&plan->run, reason);
        return;
    }
    if (verdict->outcome != OUTCOME_UPDATED && verdict->outcome != OUTCOME_READY)
        return;
    bool is_known = true;
    for (size_t i = 0; i < cpus.count; i++) {
        const struct cpu_plan *planned = &plan->cpus[i];
        is_known &= planned->live == LIVE_YES;
        if (planned->live != LIVE_NO || !planned->update)
            continue;
        if (planned->before < planned->update->minimum)
            text_format(reason, sizeof(reason), ": needs 0x%x", planned->update->minimum);
        say_not_live(&plan->run, reason);
        return;
    }
    summary_lead(is_known ? "  It may be loaded under a running OS."
                          : "  It does not say whether it may be loaded under a running OS.");
}
