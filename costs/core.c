/* Chooses the core to measure, runs work on its threads, and logs `core` and `skip`. */
#include "costs/core.h"

#include "kernel/firmware/machine.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "kernel/summary.h"
#include "smp/dispatch.h"

struct job {
    const struct core *core;
    core_work work;
    void *context;
};

struct core core_choose(void)
{
    struct core core = {{cpus.by_topology[cpus.threads > 1]}, 1};
    for (size_t position = 1; position < cpus.threads; position++) {
        if (cpus_is_first_of(position, LEVEL_CORE))
            continue;
        core = (struct core){{cpus.by_topology[position], cpus.by_topology[position - 1]}, 2};
        if (!cpus_share(cpus.by_topology[position], cpus.boot, LEVEL_CORE))
            break;
    }
    return core;
}

struct search {
    enum core_type unwanted;
    bool *is_wanted; /* by index */
};

static void check_type(struct cpu *self, void *context)
{
    const struct search *search = context;
    search->is_wanted[self->index] = controls_read().core_type != search->unwanted;
}

bool core_choose_other_than(enum core_type type, struct core *core)
{
    struct search search = {type, memory_allocate(cpus.count, "the cores' types")};
    dispatch_all("costs", check_type, &search);
    /* From the end, since the boot CPU's core comes first. */
    for (size_t position = cpus.threads; position--;) {
        if (!search.is_wanted[cpus.by_topology[position]->index])
            continue;
        *core = (struct core){{cpus.by_topology[position]}, 1};
        if (!cpus_is_first_of(position, LEVEL_CORE))
            core->threads[core->thread_count++] = cpus.by_topology[position - 1];
        return true;
    }
    return false;
}

static void run_as_thread(struct cpu *self, void *context)
{
    const struct job *job = context;
    job->work(self == job->core->threads[THREAD_LEAD] ? THREAD_LEAD : THREAD_SIBLING, job->context);
}

void core_run(const struct core *core, unsigned thread_count, const char *phase, core_work work,
              void *context)
{
    dispatch_to(core->threads, thread_count, phase, run_as_thread,
                &(struct job){core, work, context});
}

void core_visit_all(const char *phase, core_work work, void *context)
{
    for (size_t position = 0; position < cpus.threads; position++) {
        if (cpus_is_first_of(position, LEVEL_CORE))
            core_run(&(struct core){{cpus.by_topology[position]}, 1}, 1, phase, work, context);
    }
}

void core_report(unsigned step, const char *title, const struct core *core,
                 const struct controls *controls)
{
    static const char *const verw_names[] = {"unknown", "no", "yes"};
    const struct cpu *lead = core->threads[THREAD_LEAD];
    const char *type = controls_core_type_name(controls->core_type);
    log_open("core");
    log_keys("step=%u apic=%u", step, lead->percpu.apic_id);
    if (core->thread_count > 1)
        log_keys("sibling=%u", core->threads[THREAD_SIBLING]->percpu.apic_id);
    log_keys("type=%s affected=%s verw_clears=%s", type, controls->immunity ? "no" : "yes",
             verw_names[controls->verw]);
    log_close();

    summary_gap();
    summary_add("Step %u, %s, on package %u, core %u%s", step, title, lead->topology.package,
                lead->topology.core,
                machine.is_virtual ? " (virtual: not a processor's figures)" : "");
    if (controls->core_type != CORE_UNIFORM)
        summary_add("  This CPU is a hybrid, and these figures are for its %s cores.", type);
}

void core_say_immunity(const struct controls *controls)
{
    if (controls->immunity)
        summary_add(
            "  This CPU is not affected by L1TF (%s), so it does not need these mitigations "
            "for it.",
            controls->immunity);
}

void core_log_skip(unsigned step, const char *name, const char *reason)
{
    log_record("skip", "step=%u name=%s reason=%s", step, name, reason);
}

void core_report_skip(unsigned step, const char *name, const char *reason)
{
    core_log_skip(step, name, reason);
    summary_line(SUMMARY_SKIP, "  Skipped %s: %s.", name, reason);
}
