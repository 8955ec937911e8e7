#include "ucode/run_summary.h"

#include "kernel/cpu/clock.h"
#include "kernel/log.h"
#include "kernel/summary.h"
#include "ucode/judge.h"
#include "ucode/run_times.h"

enum {
    /* Later runs get one line each. */
    TABLE_LIMIT = 4,
};

static void add_heading(const struct run *run, struct text *line)
{
    const struct part *boot = &run->parts[cpus.boot->index];
    text_add(line, "Run %u, %s: %s", run->number, options_mode_name(run->mode),
             outcome_name(run->outcome));
    if (run->mode == MODE_EMPTY || run->surveys[cpus.boot->index].revision_faults)
        return;
    text_add(line, "; revision 0x%x", boot->before);
    if (boot->update)
        text_add(line, ", target 0x%x, live %s", boot->update->revision,
                 choose_live_name(boot->live));
    if (run->writes)
        text_add(line, "; writes %zu", run->writes);
}

static void add_time(const struct run *run, bool is_virtual, struct text *line)
{
    struct duration_text time = clock_text(run->window.ticks);
    if (!run->window.ticks) {
        text_add(line, "The run was cut short, so it has no total");
        return;
    }
    if (run->mode == MODE_EMPTY)
        text_add(line, "The rendezvous alone: %s %s", time.number, clock_unit());
    else if (!outcome_passes(run->outcome) || !run->writes)
        text_add(line, "Elapsed: %s %s, which is not the time of a load", time.number,
                 clock_unit());
    else
        text_add(line, "Freeze (%s): %s %s; floor, with no work: %s %s", run_judge_kind(run),
                 time.number, clock_unit(), clock_text(run->floor).number, clock_unit());
    if (is_virtual)
        text_add(line, " (virtual)");
}

static void add_table(const struct run *run)
{
    struct phase_times times[WINDOW_PHASES];
    run_times_of_phases(run, times);
    summary_add("  %-10s%16s%16s%16s  (%s)", "phase", "first to last", "slowest CPU", "all CPUs",
                clock_unit());
    for (enum phase phase = PHASE_GATHER; phase <= PHASE_RELEASE; phase++)
        summary_add("  %-10s%16s%16s%16s", phase_name(phase), clock_text(times[phase].span).number,
                    clock_text(times[phase].max).number, clock_text(times[phase].sum).number);

    const struct cpu *slowest = times[PHASE_LOAD].slowest;
    if (slowest)
        summary_add("  Slowest core: package %u, core %u (CPU %u), %s %s in load",
                    slowest->topology.package, slowest->topology.core, slowest->percpu.apic_id,
                    clock_text(times[PHASE_LOAD].max).number, clock_unit());
}

void run_summary(const struct run *run, bool is_virtual)
{
    char heading[160];
    char time[160];
    struct text line = text_in(heading, sizeof(heading));
    add_heading(run, &line);
    line = text_in(time, sizeof(time));
    if (run->opened)
        add_time(run, is_virtual, &line);

    if (run->number >= TABLE_LIMIT) {
        summary_add("%s. %s", heading, time);
    } else {
        summary_gap();
        summary_add("%s", heading);
        if (run->opened) {
            add_table(run);
            summary_add("  %s", time);
        }
    }

    static bool reload_explained;
    if (run->outcome == OUTCOME_RELOADED && !reload_explained) {
        summary_add("  A reload cannot be verified, and need not take as long as an upgrade.");
        reload_explained = true;
    }
    if (run->window.smis)
        log_warning("smi",
                    "SMIs fell inside the window of run %u, or just beside it: %u on one CPU",
                    run->number, run->window.smis);
}
