/* The records of a run: six `phase`, a `cpu` for each thread, and `result`. */
#include "ucode/report.h"
#include "kernel/log.h"

static void open_phase(const struct run *run, const struct window *window, enum phase phase)
{
    struct phase_total total = stamps_total(window->stamps, phase);
    log_open("phase");
    log_keys("run=%u name=%s ticks=%lu sum=%lu max=%lu", run->number, phase_names[phase],
             total.span, total.sum, total.max);
}

static void open_cpu(const struct plan *plan, const struct window *window,
                     const struct verdict *verdict, const struct cpu *cpu)
{
    const struct cpu_plan *planned = &plan->cpus[cpu->index];
    const struct cpu_verdict *judged = &verdict->cpus[cpu->index];
    const struct survey *survey = &plan->surveys[cpu->index];
    const struct update *boot_update = plan->cpus[cpus.boot->index].update;

    log_open("cpu");
    log_keys("run=%u apic=%u package=%u core=%u thread=%u before=0x%x after=0x%x outcome=%s",
             plan->run.number, cpu->percpu.apic_id, cpu->topology.package, cpu->topology.core,
             cpu->topology.thread, planned->before, judged->after, outcome_names[judged->outcome]);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        log_keys("%s=%lu", phase_names[phase], stamps_duration(&window->stamps[cpu->index], phase));
    if (window->opened && plan->strategy.in_waves)
        log_keys("wave=%u", cpu->wave);
    if (window->opened && plan->run.state != STATE_SPIN)
        log_keys("wake=%lu", stamps_wake(window->stamps, cpu));
    if (window->ticks && plan->run.state == STATE_GUEST && cpu != cpus.boot)
        log_keys("stolen=%lu", window->stamps[cpu->index].stolen);
    if (survey->cpu.signature != plan->surveys[cpus.boot->index].cpu.signature)
        log_keys("signature=0x%x", survey->cpu.signature);
    if (planned->update && (!boot_update || planned->update->revision != boot_update->revision))
        log_keys("target=0x%x", planned->update->revision);
    if (!judged->was_read && (verdict->writes || survey->revision_faults))
        log_keys("read=no");
}

static const char *on_or_off(bool on)
{
    return on ? "on" : "off";
}

static void open_result(const struct plan *plan, const struct window *window,
                        const struct verdict *verdict)
{
    const struct run *run = &plan->run;
    log_open("result");
    log_keys("run=%u mode=%s kind=%s outcome=%s writes=%zu ticks=%lu", run->number,
             mode_names[run->mode], verdict->kind, outcome_names[verdict->outcome], verdict->writes,
             window->ticks);
    if (window->floor)
        log_keys("floor=%lu", window->floor);
    if (window->ticks && cpus.boot->counts_smis)
        log_keys("smi=%u", stamps_smis(window->stamps));
    struct core_clocks clocks =
        window->ticks ? stamps_core_clocks(window->stamps) : (struct core_clocks){0};
    if (clocks.mean_hz)
        log_keys("mhz=%lu mhz_min=%lu", (clocks.mean_hz + 500000) / 1000000,
                 (clocks.lowest_hz + 500000) / 1000000);
    const struct cpu_plan *boot = &plan->cpus[cpus.boot->index];
    if (!plan->surveys[cpus.boot->index].revision_faults)
        log_keys("before=0x%x", boot->before);
    if (boot->update)
        log_keys("target=0x%x", boot->update->revision);
    /* What was done, not what was asked. */
    bool opened = window->opened;
    log_keys("width=%u flush=%s cache=%s nmi=%s stage=%s force=%s", plan->strategy.width,
             on_or_off(opened && run->flush), opened && run->dirty_cache ? "dirty" : "clean",
             on_or_off(opened && run->nmi), on_or_off(window->staged),
             on_or_off(run->request.force));
    enum state state = opened ? run->state : STATE_SPIN;
    log_keys("scope=%s state=%s", opened && run->announced_scope ? "announced" : "core",
             state_names[state]);
    if (run->like)
        log_keys("like=%s", run->like);
    if (window->ticks && state == STATE_IDLE)
        log_keys("sleep=%s", states_sleep_name());
    if (window->ticks && state == STATE_GUEST)
        log_keys("verified=%s", verdict->guests_failed ? "no" : "yes");
}

void report_records(const struct plan *plan, const struct window *window,
                    const struct verdict *verdict, size_t *logged)
{
    size_t count = plan->run.is_baseline ? 1 : PHASE_COUNT + cpus.count + 1;
    while (*logged < count) {
        if (plan->run.is_baseline) {
            log_open("baseline");
            log_keys("revision=0x%x outcome=%s", plan->run.request.revision,
                     outcome_names[verdict->outcome]);
        } else if (*logged < PHASE_COUNT) {
            open_phase(&plan->run, window, (enum phase) * logged);
        } else if (*logged < PHASE_COUNT + cpus.count) {
            open_cpu(plan, window, verdict, &cpus.all[*logged - PHASE_COUNT]);
        } else {
            open_result(plan, window, verdict);
        }
        log_close_and_count(logged);
    }
}
