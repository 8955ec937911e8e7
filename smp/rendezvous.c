#include "smp/rendezvous.h"

#include "kernel/clock.h"
#include "kernel/memory.h"
#include "kernel/reporter.h"
#include "smp/apic.h"
#include "smp/barrier.h"
#include "smp/dispatch.h"
#include "smp/smi.h"
#include "smp/watch.h"

/* Each CPU arrives four times. The signal that follows an arrival has the same number. */
enum arrival {
    ARRIVAL_READY = 1, /* answered by the order to stop */
    ARRIVAL_GATHERED,
    ARRIVAL_FINISHED,
    ARRIVAL_OUT,
};

struct slot {
    /* When each phase began, then when the last ended; 0 for one that was skipped. */
    OWN_LINE _Atomic uint64_t stamps[WINDOW_PHASES + 1];
    struct cpu *cpu;
    struct barrier_group *group;
    const atomic_uint *predecessor;
    bool primary;
    uint32_t smis;
    atomic_bool left_nmi;
    /* Polled by the CPUs that follow this one. */
    OWN_LINE atomic_uint done;
};

static struct {
    struct barrier barrier;
    struct slot *slots; /* by CPU index */
    size_t *predecessors, *scratch;
    const struct job *job;
    bool in_nmi;
    atomic_bool stopped;
    /* The first and last arrivals concern the boot CPU alone. */
    OWN_LINE atomic_uint boot_signal;
    OWN_LINE uint64_t ticks;
} engine;

static inline void enter(struct slot *slot, enum phase phase)
{
    local_enter(&slot->cpu->local, phase);
    atomic_store_explicit(&slot->stamps[phase], hardware_tsc(), memory_order_release);
}

static inline void meet(struct slot *slot, enum arrival arrival)
{
    if (barrier_arrive(&engine.barrier, slot->group, arrival))
        barrier_signal(&engine.barrier, arrival);
    else
        watch_until(slot->cpu, &slot->group->signal, arrival);
}

static inline void report_to_boot_cpu(struct slot *slot, enum arrival arrival)
{
    if (barrier_arrive(&engine.barrier, slot->group, arrival))
        atomic_store_explicit(&engine.boot_signal, arrival, memory_order_release);
}

static inline void do_part(struct slot *slot, const struct job *job)
{
    struct cpu *self = slot->cpu;
    bool may_write =
        !atomic_load_explicit(&engine.stopped, memory_order_relaxed) && !reporter_is_claimed();
    bool writes = may_write && job->wants_write(self, job->context);
    if (writes && job->flush) {
        enter(slot, PHASE_FLUSH);
        hardware_flush_caches();
    }
    if (writes && slot->primary) {
        enter(slot, PHASE_LOAD);
        job->write(self, job->context);
    }
    enter(slot, PHASE_SIBLINGS);
    if (writes && !slot->primary)
        job->write(self, job->context);
    if (!job->read_back(self, job->context))
        engine.stopped = true;
}

/* Every wait in here is a bare spin, as a thread beside a loading one requires. */
static void take_part(struct slot *slot)
{
    meet(slot, ARRIVAL_GATHERED);
    enter(slot, PHASE_WAIT);
    if (slot->predecessor)
        watch_until(slot->cpu, slot->predecessor, 1);
    if (engine.job)
        do_part(slot, engine.job);
    enter(slot, PHASE_RELEASE);
    atomic_store_explicit(&slot->done, 1, memory_order_release);
    meet(slot, ARRIVAL_FINISHED);
}

static void take_part_as_handler(void)
{
    struct slot *slot = &engine.slots[cpus_self()->index];
    take_part(slot);
    atomic_store_explicit(&slot->left_nmi, true, memory_order_release);
}

/* No further NMI can arrive until the handler returns. */
static __attribute__((noinline)) void take_part_in_nmi(struct slot *slot)
{
    struct cpu *self = slot->cpu;
    self->local.nmi_work = take_part_as_handler;
    apic_send(self, self->local.apic_id, APIC_NMI);
    if (slot->left_nmi)
        return;
    uint64_t deadline = clock_deadline_ms(watch_timeout_ms());
    for (;;) {
        /* In this order, since the whole run may pass between any two instructions. */
        bool late = clock_has_passed(deadline);
        if (slot->left_nmi)
            return;
        if (late)
            watch_give_up();
        hardware_relax();
    }
}

static inline void obey_order(struct slot *slot)
{
    if (engine.in_nmi)
        take_part_in_nmi(slot);
    else
        take_part(slot);
    atomic_store_explicit(&slot->stamps[WINDOW_PHASES], hardware_tsc(), memory_order_release);
    report_to_boot_cpu(slot, ARRIVAL_OUT);
}

static void lead_window(struct slot *slot)
{
    enter(slot, PHASE_GATHER);
    barrier_signal(&engine.barrier, ARRIVAL_READY);
    obey_order(slot);
    watch_until(slot->cpu, &engine.boot_signal, ARRIVAL_OUT);
    engine.ticks = hardware_tsc() - slot->stamps[PHASE_GATHER];
    barrier_signal(&engine.barrier, ARRIVAL_OUT);
}

static void follow_window(struct slot *slot)
{
    watch_until(slot->cpu, &slot->group->signal, ARRIVAL_READY);
    enter(slot, PHASE_GATHER);
    obey_order(slot);
    watch_until(slot->cpu, &slot->group->signal, ARRIVAL_OUT);
}

static void run_on_cpu(struct cpu *self, void *context)
{
    struct slot *slot = (struct slot *)context + self->index;
    if (engine.job && engine.job->prepare)
        engine.job->prepare(self, engine.job->context);
    uint32_t smis_before = self->counts_smis ? smi_count() : 0;

    /* A CPU that never sees the order is then named under the phase that it holds up. */
    local_enter(&self->local, PHASE_GATHER);
    report_to_boot_cpu(slot, ARRIVAL_READY);
    if (self == cpus.boot) {
        watch_until(self, &engine.boot_signal, ARRIVAL_READY);
        lead_window(slot);
    } else {
        follow_window(slot);
    }
    slot->smis = self->counts_smis ? smi_count() - smis_before : 0;
}

void rendezvous_create(void)
{
    barrier_create(&engine.barrier);
    engine.predecessors = memory_allocate(cpus.threads * sizeof(size_t), "the rendezvous");
    engine.scratch = memory_allocate(cpus.cores * sizeof(size_t), "the rendezvous");
    engine.slots = memory_allocate(cpus.count * sizeof(struct slot), "the rendezvous");
    for (size_t position = 0; position < cpus.threads; position++) {
        struct cpu *cpu = cpus.by_place[position];
        struct slot *slot = &engine.slots[cpu->index];
        slot->cpu = cpu;
        slot->group = engine.barrier.group_of[cpu->index];
        slot->primary = cpus_begins(position, LEVEL_CORE);
    }
}

static void clear(void)
{
    barrier_reset(&engine.barrier);
    engine.boot_signal = 0;
    engine.stopped = false;
    for (size_t i = 0; i < cpus.count; i++) {
        struct slot *slot = &engine.slots[i];
        for (size_t stamp = 0; stamp < COUNT_OF(slot->stamps); stamp++)
            slot->stamps[stamp] = 0;
        slot->done = 0;
        slot->left_nmi = false;
    }
}

static struct slot *slot_at(size_t position)
{
    return &engine.slots[cpus.by_place[position]->index];
}

struct rendezvous_result rendezvous_run(const struct strategy *strategy, const struct job *job,
                                        bool in_nmi)
{
    clear();
    engine.job = job;
    engine.in_nmi = in_nmi;
    strategy_order(strategy, engine.predecessors, engine.scratch);
    for (size_t position = 0; position < cpus.threads; position++) {
        size_t before = engine.predecessors[position];
        slot_at(position)->predecessor = before == STRATEGY_NO_ONE ? NULL : &slot_at(before)->done;
    }

    dispatch_all(PHASE_PREPARE, run_on_cpu, engine.slots);

    struct rendezvous_result result = {engine.ticks, .smis_counted = cpus.boot->counts_smis};
    for (size_t i = 0; i < cpus.count; i++)
        result.smis = (uint32_t)larger(result.smis, engine.slots[i].smis);
    return result;
}

struct timeline rendezvous_timeline(const struct cpu *cpu)
{
    const struct slot *slot = &engine.slots[cpu->index];
    struct timeline timeline = {0};
    /* Backwards: a stamp that is seen vouches for all before it. */
    uint64_t next = slot->stamps[WINDOW_PHASES];
    for (int phase = PHASE_RELEASE; phase >= PHASE_GATHER; phase--) {
        uint64_t stamp = slot->stamps[phase];
        if (!stamp)
            continue;
        timeline.did_its_part |= phase == PHASE_RELEASE;
        if (next) {
            timeline.entered[phase] = stamp;
            timeline.left[phase] = next;
        }
        next = stamp;
    }
    return timeline;
}
