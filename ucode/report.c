#include "ucode/report.h"

#include "kernel/log.h"
#include "ucode/judge.h"
#include "ucode/run_times.h"

void run_report_finding(const struct finding *finding, const char *place)
{
    static const enum log_level levels[] = {
        [SEVERITY_NOTE] = LOG_NOTE, [SEVERITY_WARNING] = LOG_WARNING, [SEVERITY_ERROR] = LOG_ERROR};
    char offset[32];
    if (finding->has_offset) {
        text_format(offset, sizeof(offset), "offset=%zu", finding->offset);
        place = offset;
    }
    log_problem(levels[finding->severity], finding->code, place, "%s", finding->message);
}

static void log_phases(struct run *run)
{
    struct phase_times times[WINDOW_PHASES];
    run_times_of_phases(run, times);
    for (; run->records_logged < WINDOW_PHASES; run->records_logged++) {
        enum phase phase = (enum phase)run->records_logged;
        log_record("phase", "run=%u name=%s ticks=%lu sum=%lu max=%lu", run->number,
                   phase_name(phase), times[phase].span, times[phase].sum, times[phase].max);
    }
}

static void log_cpu(const struct run *run, const struct cpu *cpu)
{
    const struct part *part = &run->parts[cpu->index];
    const struct update *boot_update = run->parts[cpus.boot->index].update;
    uint32_t signature = run->surveys[cpu->index].cpu.signature;
    bool was_read = run_judge_was_read(run, cpu);
    struct timeline timeline = run_times_of_cpu(run, cpu);

    log_open("cpu");
    log_keys("run=%u apic=%u package=%u core=%u thread=%u before=0x%x after=0x%x outcome=%s",
             run->number, cpu->percpu.apic_id, cpu->topology.package, cpu->topology.core,
             cpu->topology.thread, part->before, was_read ? part->after.number : part->before,
             outcome_name(part->outcome));
    for (enum phase phase = PHASE_GATHER; phase <= PHASE_RELEASE; phase++)
        log_keys("%s=%lu", phase_name(phase), timeline.left[phase] - timeline.entered[phase]);
    if (signature != run->surveys[cpus.boot->index].cpu.signature)
        log_keys("signature=0x%x", signature);
    if (part->update && (!boot_update || part->update->revision != boot_update->revision))
        log_keys("target=0x%x", part->update->revision);
    if (!was_read && (run->writes || run->surveys[cpu->index].revision_faults))
        log_keys("read=no");
    log_close();
}

static const char *on_or_off(bool on)
{
    return on ? "on" : "off";
}

static void log_result(const struct run *run)
{
    const struct options *options = run->options;
    log_open("result");
    log_keys("run=%u mode=%s kind=%s outcome=%s writes=%zu ticks=%lu", run->number,
             options_mode_name(run->mode), run_judge_kind(run), outcome_name(run->outcome),
             run->writes, run->window.ticks);
    if (run->floor)
        log_keys("floor=%lu", run->floor);
    if (run->window.smis_counted)
        log_keys("smi=%u", run->window.smis);
    log_keys("width=%u flush=%s cache=%s nmi=%s stage=%s force=%s", run->strategy.width,
             on_or_off(options->flush), options->dirty_cache ? "dirty" : "clean",
             on_or_off(options->nmi), on_or_off(run->staged), on_or_off(options->force));
    log_close();
}

void run_report(struct run *run)
{
    log_phases(run);
    for (; run->records_logged < WINDOW_PHASES + cpus.count; run->records_logged++)
        log_cpu(run, &cpus.all[run->records_logged - WINDOW_PHASES]);
    log_result(run);
}
