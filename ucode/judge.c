/* Gives each CPU its outcome, from the plan and from what it read back, and explains failures. */
#include "ucode/judge.h"
#include "kernel/firmware/machine.h"
#include "kernel/log.h"

/* `was_written` says whether the write that should have reached this CPU was done. */
static enum outcome judge_read_back(const struct cpu_plan *planned, const struct cpu_result *result,
                                    bool was_written)
{
    bool changed = result->after != planned->before;
    bool at_target = result->after == planned->update->revision;
    if (result->fault_phase)
        return OUTCOME_FAULTED;
    if (result->status_failure || (changed && !at_target))
        return OUTCOME_MISMATCH;
    if (changed)
        return OUTCOME_UPDATED;
    if (planned->decision == DECISION_CURRENT)
        return OUTCOME_CURRENT;
    if (!was_written)
        return OUTCOME_NOT_REACHED;
    return at_target ? OUTCOME_RELOADED : OUTCOME_IGNORED;
}

/* `result` is NULL unless the CPU has done its task. */
static enum outcome judge_cpu(const struct plan *plan, const struct cpu *cpu,
                              const struct cpu_result *result, bool was_written)
{
    const struct cpu_plan *planned = &plan->cpus[cpu->index];
    if (plan->run.is_cancelled)
        return OUTCOME_NOT_REACHED;
    if (cpu->hung)
        return OUTCOME_HUNG;
    if (cpu->percpu.trapped)
        return OUTCOME_FAULTED;
    if (!result)
        return planned->outcome;
    if (plan->run.mode == MODE_EMPTY)
        return OUTCOME_DONE;
    enum outcome outcome = judge_read_back(planned, result, was_written);
    /* AMD's revision is the core's, and does not show that this thread's write is missing. */
    if (outcome_passes(outcome) && plan->ops->every_thread_writes && planned->is_writer &&
        !result->wrote)
        return OUTCOME_NOT_REACHED;
    return outcome;
}

static const char *kind_of(const struct plan *plan, const struct window *window)
{
    if (!mode_loads(plan->run.mode))
        return mode_names[plan->run.mode];
    const char *kind = "none";
    for (size_t i = 0; i < cpus.count; i++) {
        if (window->cpus[i].wrote && plan->cpus[i].decision == DECISION_UPGRADE)
            return "upgrade";
        if (window->cpus[i].wrote)
            kind = "reload";
    }
    return kind;
}

void judge_run(const struct plan *plan, const struct window *window, struct verdict *verdict)
{
    *verdict = (struct verdict){OUTCOME_DONE, kind_of(plan, window), .cpus = verdict->cpus};
    bool was_written = false;
    for (size_t position = 0; position < cpus.threads; position++) {
        const struct cpu *cpu = cpus.by_topology[position];
        size_t i = cpu->index;
        /* A CPU that is stuck may yet write its result, so only `wrote` is read. */
        const struct cpu_result *result =
            stamps_job_is_done(&window->stamps[i]) ? &window->cpus[i] : NULL;
        verdict->guests_failed += window->ticks && window->stamps[i].guest_failed;
        verdict->writes += window->cpus[i].wrote;
        /* In this order, the threads that a write reaches follow its writer. */
        if (plan->cpus[i].is_writer)
            was_written = result && result->wrote && !result->fault_phase;

        bool was_read = result && result->was_read;
        verdict->cpus[i] = (struct cpu_verdict){judge_cpu(plan, cpu, result, was_written), was_read,
                                                was_read ? result->after : plan->cpus[i].before};
        verdict->outcome = (enum outcome)smaller(verdict->outcome, verdict->cpus[i].outcome);
    }
}

/* Speaks of the first CPU that has the outcome, and counts the `others`. */
static void explain(const struct plan *plan, const struct window *window, enum outcome outcome,
                    const struct cpu *cpu, size_t others)
{
    const struct cpu_plan *planned = &plan->cpus[cpu->index];
    const struct cpu_result *result = &window->cpus[cpu->index];
    uint32_t id = cpu->percpu.apic_id;
    char who[48];
    text_format(who, sizeof(who), others ? "CPU %u (and %zu more)" : "CPU %u", id, others);

    const char *phase = result->fault_phase ? result->fault_phase : "survey";
    if (outcome == OUTCOME_FAULTED && result->write_faulted)
        log_cpu_error("faulted", id, phase,
                      "%s rejected revision 0x%x: #GP (vector 13) on writing MSR 0x%x, in phase %s",
                      who, planned->update->revision, plan->ops->load_msr, phase);
    else if (outcome == OUTCOME_FAULTED)
        log_cpu_error("faulted", id, phase,
                      "%s cannot give its revision: #GP (vector 13) on MSR 0x8b, in phase %s", who,
                      phase);
    else if (outcome == OUTCOME_MISMATCH && result->status_failure)
        log_cpu_error("mismatch", id, phase_names[PHASE_SIBLINGS],
                      "%s reports revision 0x%x, but %s", who, result->after,
                      result->status_failure);
    else if (outcome == OUTCOME_MISMATCH)
        log_cpu_error("mismatch", id, phase_names[PHASE_SIBLINGS],
                      "%s went from revision 0x%x to 0x%x, but the update is 0x%x", who,
                      planned->before, result->after, planned->update->revision);
    else
        log_cpu_error("ignored", id, phase_names[PHASE_LOAD],
                      "%s ignored the write: the revision is still 0x%x, not 0x%x; %s", who,
                      result->after, planned->update->revision,
                      machine.is_virtual
                          ? "hypervisors and emulators drop microcode writes"
                          : "a CPU silently drops an update that it does not accept");
}

/* Hangs, traps and refusals were explained where they were found. */
void judge_explain(const struct plan *plan, const struct window *window,
                   const struct verdict *verdict)
{
    for (enum outcome outcome = OUTCOME_FAULTED; outcome <= OUTCOME_IGNORED; outcome++) {
        const struct cpu *first = NULL;
        size_t count = 0;
        for (size_t position = 0; position < cpus.threads; position++) {
            const struct cpu *cpu = cpus.by_topology[position];
            if (verdict->cpus[cpu->index].outcome == outcome && !cpu->percpu.trapped && !count++)
                first = cpu;
        }
        if (first)
            explain(plan, window, outcome, first, count - 1);
    }
    for (size_t i = 0; verdict->guests_failed && i < cpus.count; i++) {
        if (!window->stamps[i].guest_failed)
            continue;
        uint32_t id = cpus.all[i].percpu.apic_id;
        log_cpu_error("guest-work", id, "guest",
                      "the work of %zu of the guests came out wrong in run %u, first on CPU %u",
                      verdict->guests_failed, plan->run.number, id);
        break;
    }
    const char *name = outcome_names[verdict->outcome];
    if (!outcome_passes(verdict->outcome) && !log_first_error())
        log_error(name, "run %u ended as %s", plan->run.number, name);
}
