/* Decides, before the window, which update each CPU gets and which threads write it. */
#include "ucode/plan.h"
#include "kernel/firmware/machine.h"
#include "kernel/lib/checksum.h"
#include "kernel/lib/string.h"
#include "kernel/log.h"
#include "kernel/memory.h"

#define MEMBER_NAME_LIMIT 200

/* An update that has been chosen in this boot. */
struct chosen {
    const struct update *update;
    struct bytes copy;
    struct sha256 digest;
    struct chosen *next;
};

static struct chosen *all_chosen;

/* Pages of its own, in cached RAM: aligned for Intel, and safe from Zen's TLB erratum. */
static const struct chosen *keep_copy(const struct update *update)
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

void plan_init(struct plan *plan, const struct run *run)
{
    plan->run = *run;
    plan->ops = vendor_ops_for(machine.processor.vendor);
    plan->surveys = survey_latest();
    plan->strategy = strategy_for(
        mode_loads(run->mode) ? (enum strategy_name)run->mode : STRATEGY_PARALLEL, run->width);
    plan->strategy.reach =
        run->announced_scope ? plan->surveys[cpus.boot->index].write_scope : LEVEL_CORE;
    for (size_t i = 0; i < cpus.count; i++) {
        plan->cpus[i] = (struct cpu_plan){.before = plan->surveys[i].cpu.running,
                                          .outcome = OUTCOME_NOT_REACHED};
    }
}

static bool needs_update(const struct cpu_plan *cpu)
{
    return cpu->decision == DECISION_UPGRADE || cpu->decision == DECISION_RELOAD;
}

static bool are_alike(const struct survey *a, const struct survey *b)
{
    return a->cpu.signature == b->cpu.signature && a->cpu.platform == b->cpu.platform &&
           a->cpu.running == b->cpu.running && a->cpu.cache_per_core == b->cpu.cache_per_core &&
           a->revision_faults == b->revision_faults && a->loads_locked == b->loads_locked &&
           a->uniform_unconfigured == b->uniform_unconfigured &&
           a->scope_unknown == b->scope_unknown;
}

/* False if the load must not be tried. */
static bool firmware_allows(const struct plan *plan, const struct survey *survey, const char *place)
{
    enum severity level = plan->run.request.force ? SEVERITY_WARNING : SEVERITY_ERROR;
    const char *verdict =
        plan->run.request.force ? "force=on tries all the same" : "the load is refused";
    if (survey->loads_locked)
        log_problem(
            level, "loads-locked", place,
            "firmware has locked microcode loads out (MSR 0x1406), so a write would vanish; %s",
            verdict);
    if (survey->uniform_unconfigured)
        log_problem(level, "uniform-unconfigured", place,
                    "uniform loading needs a set-up that firmware has not done (MSR 0x7B); %s",
                    verdict);
    if (survey->scope_unknown)
        log_problem(level, "uniform-unknown", place,
                    "uniform loading has a scope that is not known (MSR 0x7B), so nothing says "
                    "what a write would reach; %s",
                    verdict);
    return plan->run.request.force ||
           !(survey->loads_locked || survey->uniform_unconfigured || survey->scope_unknown);
}

static void decide(struct plan *plan, const struct catalog *catalog, const struct cpu *cpu)
{
    static const enum outcome outcomes[] = {
        [DECISION_NO_MATCH] = OUTCOME_NO_MATCH, [DECISION_REFUSED] = OUTCOME_REFUSED,
        [DECISION_CURRENT] = OUTCOME_CURRENT,   [DECISION_RELOAD] = OUTCOME_READY,
        [DECISION_UPGRADE] = OUTCOME_READY,
    };
    static struct choice choice;
    const struct survey *survey = &plan->surveys[cpu->index];
    struct cpu_plan *entry = &plan->cpus[cpu->index];
    if (survey->revision_faults) {
        entry->outcome = OUTCOME_FAULTED;
        return;
    }

    char place[24];
    text_format(place, sizeof(place), "apic=%u", cpu->percpu.apic_id);
    choose_update(catalog, &survey->cpu, &plan->run.request, &choice);
    for (size_t i = 0; i < choice.finding_count; i++)
        log_finding(&choice.findings[i], place);
    entry->update = choice.update;
    entry->decision = choice.decision;
    entry->live = choice.live;
    if (needs_update(entry) && !firmware_allows(plan, survey, place)) {
        entry->decision = DECISION_REFUSED;
        entry->live = LIVE_NO;
    }
    entry->outcome = outcomes[entry->decision];
}

/* Once for each kind of CPU, so that each finding is logged once. */
static void decide_all(struct plan *plan, const struct catalog *catalog)
{
    for (size_t position = 0; position < cpus.threads; position++) {
        size_t index = cpus.by_topology[position]->index;
        size_t earlier = position;
        while (earlier && !are_alike(&plan->surveys[index],
                                     &plan->surveys[cpus.by_topology[earlier - 1]->index]))
            earlier--;
        if (earlier)
            plan->cpus[index] = plan->cpus[cpus.by_topology[earlier - 1]->index];
        else
            decide(plan, catalog, cpus.by_topology[position]);
    }
}

static void log_if_chosen(const struct plan *plan, const struct chosen *chosen)
{
    const struct update *update = chosen->update;
    bool is_chosen = false;
    enum live live = LIVE_YES;
    for (size_t i = 0; i < cpus.count; i++) {
        if (!plan->cpus[i].update || plan->cpus[i].update != update)
            continue;
        is_chosen = true;
        if (live != LIVE_NO && plan->cpus[i].live != LIVE_YES)
            live = plan->cpus[i].live;
    }
    if (!is_chosen)
        return;
    log_open("update");
    log_keys("run=%u signature=0x%x revision=0x%x size=%zu sha256=%s live=%s", plan->run.number,
             update->signature, update->revision, update->bytes.size, chosen->digest.hex,
             choose_live_name(live));
    if (update->minimum)
        log_keys("minimum=0x%x", update->minimum);
    log_keys("file=%s", update->file);
    if (update->member.size)
        log_keys("member=%.*s", (int)smaller(update->member.size, MEMBER_NAME_LIMIT),
                 (const char *)update->member.data);
    log_close();
}

static void assign_writer(struct plan *plan, size_t position)
{
    struct cpu_plan *entry = &plan->cpus[cpus.by_topology[position]->index];
    entry->copy = keep_copy(entry->update)->copy;
    if (plan->ops->every_thread_writes) {
        entry->is_writer = true;
    } else if (entry->decision == DECISION_RELOAD) {
        /* The revision cannot show that a neighbour's reload has reached this core. */
        entry->is_writer = cpus_is_first_of(position, plan->strategy.reach);
    } else {
        entry->is_writer = cpus_is_first_of(position, LEVEL_CORE);
        /* Cores that all start at once have nothing to learn from looking first. */
        entry->checks_first = plan->strategy.width || plan->strategy.lead ||
                              plan->strategy.in_waves ||
                              !cpus_is_first_of(position, plan->strategy.reach);
    }
}

static bool all_run(const struct plan *plan, uint32_t revision)
{
    for (size_t i = 0; i < cpus.count; i++) {
        if (plan->surveys[i].revision_faults || plan->cpus[i].before != revision)
            return false;
    }
    return true;
}

bool plan_load(struct plan *plan, const struct catalog *catalog)
{
    /* A fleet often runs its firmware's revision, which may be in no file. */
    if (plan->run.is_baseline && all_run(plan, plan->run.request.revision)) {
        for (size_t i = 0; i < cpus.count; i++)
            plan->cpus[i].outcome = OUTCOME_CURRENT;
        return false;
    }
    decide_all(plan, catalog);
    bool wanted = false;
    bool possible = true;
    for (size_t i = 0; i < cpus.count; i++) {
        if (plan->cpus[i].update)
            keep_copy(plan->cpus[i].update);
        wanted |= plan->cpus[i].outcome == OUTCOME_READY;
        possible &= outcome_passes(plan->cpus[i].outcome);
    }
    for (const struct chosen *chosen = all_chosen; chosen && !plan->run.is_baseline;
         chosen = chosen->next)
        log_if_chosen(plan, chosen);
    if (plan->run.mode == MODE_INSPECT)
        return false;

    for (size_t position = 0; position < cpus.threads; position++) {
        struct cpu_plan *entry = &plan->cpus[cpus.by_topology[position]->index];
        if (entry->outcome != OUTCOME_READY)
            continue;
        entry->outcome = OUTCOME_NOT_REACHED;
        assign_writer(plan, position);
    }
    return wanted && possible;
}
