#include "ucode/plan.h"

#include "kernel/lib/checksum.h"
#include "kernel/lib/string.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "ucode/report.h"

/* An update that has been chosen in this boot. */
struct chosen {
    const struct update *update;
    struct bytes copy;
    struct sha256 digest;
    struct chosen *next;
};

static struct chosen *all_chosen;

/* Pages of its own, in cached RAM: aligned for Intel, and safe from Zen's TLB erratum. */
static const struct chosen *adopt(const struct update *update)
{
    struct chosen **link = &all_chosen;
    for (; *link; link = &(*link)->next) {
        if ((*link)->update == update)
            return *link;
    }
    size_t size = update->bytes.size;
    struct bytes copy = {memcpy(memory_pages(size, "the update"), update->bytes.data, size), size};
    *link = memory_allocate(sizeof(**link), "the update");
    **link = (struct chosen){update, copy, sha256_of(copy), NULL};
    return *link;
}

void run_plan_nothing(struct run *run)
{
    for (size_t i = 0; i < cpus.count; i++) {
        run->parts[i] =
            (struct part){.before = run->surveys[i].cpu.running, .outcome = OUTCOME_NOT_REACHED};
    }
}

static bool are_alike(const struct survey *a, const struct survey *b)
{
    return a->cpu.signature == b->cpu.signature && a->cpu.platform == b->cpu.platform &&
           a->cpu.running == b->cpu.running && a->cpu.cache_per_core == b->cpu.cache_per_core &&
           a->revision_faults == b->revision_faults && a->loads_locked == b->loads_locked &&
           a->uniform_unconfigured == b->uniform_unconfigured;
}

/* False if the load must not be tried. */
static bool firmware_allows(const struct run *run, const struct survey *survey, const char *place)
{
    enum log_level level = run->request.force ? LOG_WARNING : LOG_ERROR;
    const char *verdict =
        run->request.force ? "force=on tries all the same" : "the load is refused";
    if (survey->loads_locked)
        log_problem(
            level, "loads-locked", place,
            "firmware has locked microcode loads out (MSR 0x1406), so a write would vanish; %s",
            verdict);
    if (survey->uniform_unconfigured)
        log_problem(level, "uniform-unconfigured", place,
                    "uniform loading needs a set-up that firmware has not done (MSR 0x7B); %s",
                    verdict);
    return run->request.force || !(survey->loads_locked || survey->uniform_unconfigured);
}

static void decide(struct run *run, const struct catalog *catalog, const struct cpu *cpu)
{
    static const enum outcome outcomes[] = {
        [DECISION_NO_MATCH] = OUTCOME_NO_MATCH, [DECISION_REFUSED] = OUTCOME_REFUSED,
        [DECISION_CURRENT] = OUTCOME_CURRENT,   [DECISION_RELOAD] = OUTCOME_READY,
        [DECISION_UPGRADE] = OUTCOME_READY,
    };
    static struct choice choice;
    const struct survey *survey = &run->surveys[cpu->index];
    struct part *part = &run->parts[cpu->index];
    if (survey->revision_faults) {
        part->outcome = OUTCOME_FAULTED;
        part->fault_phase = PHASE_SURVEY;
        return;
    }

    char place[24];
    text_format(place, sizeof(place), "apic=%u", cpu->percpu.apic_id);
    choose_update(catalog, &survey->cpu, &run->request, &choice);
    for (size_t i = 0; i < choice.finding_count; i++)
        run_report_finding(&choice.findings[i], place);
    part->update = choice.update;
    part->decision = choice.decision;
    part->live = choice.live;
    if (run_part_needs_update(part) && !firmware_allows(run, survey, place)) {
        part->decision = DECISION_REFUSED;
        part->live = LIVE_NO;
    }
    part->outcome = outcomes[part->decision];
}

/* Once for each kind of CPU, so that each finding is logged once. */
static void decide_all(struct run *run, const struct catalog *catalog)
{
    for (size_t position = 0; position < cpus.threads; position++) {
        size_t index = cpus.by_topology[position]->index;
        size_t earlier = position;
        while (earlier && !are_alike(&run->surveys[index],
                                     &run->surveys[cpus.by_topology[earlier - 1]->index]))
            earlier--;
        if (earlier)
            run->parts[index] = run->parts[cpus.by_topology[earlier - 1]->index];
        else
            decide(run, catalog, cpus.by_topology[position]);
    }
}

static void log_if_chosen(const struct run *run, const struct chosen *chosen)
{
    const struct update *update = chosen->update;
    bool is_chosen = false;
    enum live live = LIVE_YES;
    for (size_t i = 0; i < cpus.count; i++) {
        if (!run->parts[i].update || run->parts[i].update != update)
            continue;
        is_chosen = true;
        if (live != LIVE_NO && run->parts[i].live != LIVE_YES)
            live = run->parts[i].live;
    }
    if (!is_chosen)
        return;
    log_open("update");
    log_keys("run=%u signature=0x%x revision=0x%x size=%zu sha256=%s live=%s", run->number,
             update->signature, update->revision, update->bytes.size, chosen->digest.hex,
             choose_live_name(live));
    if (update->minimum)
        log_keys("minimum=0x%x", update->minimum);
    log_keys("file=%s", update->file);
    log_close();
}

static void assign_writer(struct run *run, size_t position)
{
    struct part *part = &run->parts[cpus.by_topology[position]->index];
    part->copy = adopt(part->update)->copy;
    part->msr_value = (uintptr_t)(part->copy.data + part->update->write_offset);
    if (run->sequence->every_thread) {
        part->is_writer = true;
    } else if (part->decision == DECISION_RELOAD) {
        /* The revision cannot show that a neighbour's reload has served this core. */
        part->is_writer = cpus_is_first_of(position, run->strategy.reach);
    } else {
        part->is_writer = cpus_is_first_of(position, LEVEL_CORE);
        /* Cores that all start at once have nothing to learn from looking first. */
        part->checks_first = run->strategy.width || run->strategy.lead ||
                             !cpus_is_first_of(position, run->strategy.reach);
    }
}

bool run_plan_load(struct run *run, const struct catalog *catalog)
{
    decide_all(run, catalog);
    bool wanted = false;
    bool possible = true;
    for (size_t i = 0; i < cpus.count; i++) {
        if (run->parts[i].update)
            adopt(run->parts[i].update);
        wanted |= run->parts[i].outcome == OUTCOME_READY;
        possible &= outcome_passes(run->parts[i].outcome);
    }
    for (const struct chosen *chosen = all_chosen; chosen && !run->is_baseline;
         chosen = chosen->next)
        log_if_chosen(run, chosen);
    if (run->mode == MODE_INSPECT)
        return false;

    for (size_t position = 0; position < cpus.threads; position++) {
        struct part *part = &run->parts[cpus.by_topology[position]->index];
        if (part->outcome != OUTCOME_READY)
            continue;
        part->outcome = OUTCOME_NOT_REACHED;
        assign_writer(run, position);
    }
    return wanted && possible;
}
