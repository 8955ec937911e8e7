#include "ucode/judge.h"

#include "kernel/log.h"

/* A CPU that is stuck may yet write its part, so nothing else of it is read. */
static bool did_its_part(const struct run *run, const struct cpu *cpu)
{
    return run->opened && rendezvous_timeline(cpu).did_its_part;
}

bool run_judge_was_read(const struct run *run, const struct cpu *cpu)
{
    return did_its_part(run, cpu) && run->parts[cpu->index].after.is_valid;
}

/* `served` says whether a write that should have reached this CPU was done. */
static enum outcome judge_read_back(const struct part *part, bool served)
{
    bool at_target = part->after.number == part->update->revision;
    if (part->faulted)
        return OUTCOME_FAULTED;
    if (part->status || (part->after.number != part->before && !at_target))
        return OUTCOME_MISMATCH;
    if (part->after.number != part->before)
        return OUTCOME_UPDATED;
    if (!run_part_needs_update(part))
        return OUTCOME_CURRENT;
    if (!served)
        return OUTCOME_NOT_REACHED;
    return at_target ? OUTCOME_RELOADED : OUTCOME_IGNORED;
}

static enum outcome judge_cpu(const struct run *run, const struct cpu *cpu, bool served)
{
    const struct part *part = &run->parts[cpu->index];
    if (!did_its_part(run, cpu))
        return part->outcome;
    if (run->mode == MODE_EMPTY)
        return OUTCOME_DONE;
    enum outcome outcome = judge_read_back(part, served);
    /* AMD's revision is the core's, and does not show that this thread's share is missing. */
    if (outcome_passes(outcome) && run->sequence->every_thread && part->is_writer && !part->wrote)
        return OUTCOME_NOT_REACHED;
    return outcome;
}

void run_judge(struct run *run)
{
    bool served = false;
    run->outcome = OUTCOME_DONE;
    run->writes = 0;
    for (size_t position = 0; position < cpus.threads; position++) {
        struct cpu *cpu = cpus.by_topology[position];
        struct part *part = &run->parts[cpu->index];
        if (part->is_writer)
            served = part->wrote && did_its_part(run, cpu) && !part->faulted;
        run->writes += part->wrote;

        if (run->is_cancelled)
            part->outcome = OUTCOME_NOT_REACHED;
        else if (cpu->hung)
            part->outcome = OUTCOME_HUNG;
        else if (cpu->percpu.trapped)
            part->outcome = OUTCOME_FAULTED;
        else
            part->outcome = judge_cpu(run, cpu, served);
        run->outcome = (enum outcome)smaller(run->outcome, part->outcome);
    }
}

const char *run_judge_kind(const struct run *run)
{
    if (!run_mode_loads(run->mode))
        return options_mode_name(run->mode);
    const char *kind = "none";
    for (size_t i = 0; i < cpus.count; i++) {
        if (run->parts[i].wrote && run->parts[i].decision == DECISION_UPGRADE)
            return "upgrade";
        if (run->parts[i].wrote)
            kind = "reload";
    }
    return kind;
}

static void explain_fault(const struct run *run, const struct cpu *cpu, const char *others)
{
    const struct part *part = &run->parts[cpu->index];
    uint32_t id = cpu->percpu.apic_id;
    const char *phase = phase_name(part->fault_phase);
    if (part->write_faulted)
        log_cpu_error(
            "faulted", id, part->fault_phase,
            "CPU %u%s rejected revision 0x%x: #GP (vector 13) on writing MSR 0x%x, in phase %s", id,
            others, part->update->revision, run->sequence->load_msr, phase);
    else
        log_cpu_error("faulted", id, part->fault_phase,
                      "CPU %u%s cannot give its revision: #GP (vector 13) on MSR 0x8b, in phase %s",
                      id, others, phase);
}

static void explain_mismatch(const struct run *run, const struct cpu *cpu, const char *others)
{
    const struct part *part = &run->parts[cpu->index];
    uint32_t id = cpu->percpu.apic_id;
    if (part->status)
        log_cpu_error("mismatch", id, PHASE_SIBLINGS,
                      "CPU %u%s reports revision 0x%x, but MSR 0x7c says that %s", id, others,
                      part->after.number,
                      part->status & 1 ? "the update is partial"
                                       : "a component failed authentication");
    else
        log_cpu_error("mismatch", id, PHASE_SIBLINGS,
                      "CPU %u%s went from revision 0x%x to 0x%x, but the update is 0x%x", id,
                      others, part->before, part->after.number, part->update->revision);
}

static void explain_ignored(const struct run *run, const struct cpu *cpu, const char *others,
                            bool is_virtual)
{
    const struct part *part = &run->parts[cpu->index];
    log_cpu_error("ignored", cpu->percpu.apic_id, PHASE_LOAD,
                  "CPU %u%s ignored the write: the revision is still 0x%x, not 0x%x; %s",
                  cpu->percpu.apic_id, others, part->after.number, part->update->revision,
                  is_virtual ? "hypervisors and emulators drop microcode writes"
                             : "a CPU silently drops an update that it does not accept");
}

/* Hangs, traps and refusals were explained where they were found. */
void run_judge_explain(const struct run *run, bool is_virtual)
{
    for (enum outcome outcome = OUTCOME_FAULTED; outcome <= OUTCOME_IGNORED; outcome++) {
        const struct cpu *first = NULL;
        size_t count = 0;
        for (size_t position = 0; position < cpus.threads; position++) {
            const struct cpu *cpu = cpus.by_topology[position];
            if (run->parts[cpu->index].outcome == outcome && !cpu->percpu.trapped && !count++)
                first = cpu;
        }
        if (!first)
            continue;
        char others[32] = "";
        if (count > 1)
            text_format(others, sizeof(others), " (and %zu more)", count - 1);
        if (outcome == OUTCOME_FAULTED)
            explain_fault(run, first, others);
        else if (outcome == OUTCOME_MISMATCH)
            explain_mismatch(run, first, others);
        else
            explain_ignored(run, first, others, is_virtual);
    }
    if (!outcome_passes(run->outcome) && !log_first_error())
        log_error(outcome_name(run->outcome), "run %u ended as %s", run->number,
                  outcome_name(run->outcome));
}
