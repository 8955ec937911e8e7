#include "smp/rendezvous.h"

#include "kernel/cpu/clock.h"
#include "kernel/cpu/processor.h"
#include "kernel/memory.h"
#include "kernel/reporter.h"
#include "smp/apic.h"
#include "smp/barrier.h"
#include "smp/dispatch.h"
#include "smp/watchdog.h"

/* Whatever a call costs in the window is counted in the freeze. */
#define IN_WINDOW static inline __attribute__((always_inline))

/* Each CPU arrives four times. The signal that follows an arrival has the same number. */
enum arrival {
    ARRIVAL_READY = 1, /* answered by the order to stop */
    ARRIVAL_GATHERED,
    ARRIVAL_FINISHED,
    ARRIVAL_OUT,
};
_Static_assert((int)ARRIVAL_OUT == BARRIER_ARRIVALS, "a counter for each arrival");

struct slot {
    /* When each phase began, then when the last ended; 0 for one that was skipped. */
    CACHE_ALIGNED _Atomic uint64_t stamps[WINDOW_PHASES + 1];
    struct task task;
    const atomic_uint *predecessor;
    bool primary;
    uint32_t smis;
    atomic_bool left_nmi;
    /* Polled by the CPUs that follow this one. */
    CACHE_ALIGNED atomic_uint done;
};

static struct {
    struct barrier barrier;
    struct slot *slots; /* by CPU index */
    size_t *predecessors, *scratch;
    const struct job *job;
    bool in_nmi;
    atomic_bool stopped;
    /* The first and last arrivals concern the boot CPU alone. */
    CACHE_ALIGNED atomic_uint boot_signal;
    CACHE_ALIGNED uint64_t ticks;
} engine;

/* What a CPU needs in the window, by value so that it stays in registers. */
struct seat {
    struct cpu *cpu;
    struct slot *slot;
    struct barrier_group *group;
};

static struct seat seat_of(struct cpu *cpu)
{
    return (struct seat){cpu, &engine.slots[cpu->index], engine.barrier.group_of[cpu->index]};
}

IN_WINDOW void enter(struct seat seat, enum phase phase)
{
    percpu_set_phase(&seat.cpu->percpu, phase);
    atomic_store_explicit(&seat.slot->stamps[phase], hardware_tsc(), memory_order_release);
}

IN_WINDOW void meet(struct seat seat, enum arrival arrival)
{
    if (barrier_arrive(&engine.barrier, seat.group, arrival))
        barrier_signal(&engine.barrier, arrival);
    else
        watchdog_wait(seat.cpu, &seat.group->signal, arrival);
}

IN_WINDOW void report_to_boot_cpu(struct seat seat, enum arrival arrival)
{
    if (barrier_arrive(&engine.barrier, seat.group, arrival))
        atomic_store_explicit(&engine.boot_signal, arrival, memory_order_release);
}

IN_WINDOW bool will_write(const struct task *task, const struct job *job)
{
    return task->may_write && !atomic_load_explicit(&engine.stopped, memory_order_relaxed) &&
           !reporter_is_claimed() && job->wants_write(task->part);
}

IN_WINDOW void do_part(struct seat seat, const struct job *job)
{
    const struct task *task = &seat.slot->task;
    if (!will_write(task, job)) {
        enter(seat, PHASE_SIBLINGS);
    } else {
        if (job->flush) {
            enter(seat, PHASE_FLUSH);
            hardware_flush_caches();
        }
        if (seat.slot->primary) {
            enter(seat, PHASE_LOAD);
            job->write(task->part);
            enter(seat, PHASE_SIBLINGS);
        } else {
            enter(seat, PHASE_SIBLINGS);
            job->write(task->part);
        }
    }
    if (!job->read_back(task->part))
        engine.stopped = true;
}

/* Every wait in here is a bare spin, as a thread beside a loading one requires. */
IN_WINDOW void take_part(struct seat seat)
{
    meet(seat, ARRIVAL_GATHERED);
    enter(seat, PHASE_WAIT);
    if (seat.slot->predecessor)
        watchdog_wait(seat.cpu, seat.slot->predecessor, 1);
    if (engine.job)
        do_part(seat, engine.job);
    enter(seat, PHASE_RELEASE);
    atomic_store_explicit(&seat.slot->done, 1, memory_order_release);
    meet(seat, ARRIVAL_FINISHED);
}

static void take_part_as_handler(void)
{
    struct seat seat = seat_of(cpus_self());
    take_part(seat);
    atomic_store_explicit(&seat.slot->left_nmi, true, memory_order_release);
}

/* No further NMI can arrive until the handler returns. */
static __attribute__((noinline)) void take_part_in_nmi(struct cpu *self, const struct slot *slot)
{
    self->percpu.nmi_work = take_part_as_handler;
    apic_send(self, self->percpu.apic_id, APIC_NMI);
    if (slot->left_nmi)
        return;
    uint64_t deadline = clock_deadline_ms(watchdog_timeout_ms());
    for (;;) {
        /* In this order, since the whole run may pass between any two instructions. */
        bool late = clock_has_passed(deadline);
        if (slot->left_nmi)
            return;
        if (late)
            watchdog_expire();
        hardware_relax();
    }
}

IN_WINDOW void obey_order(struct seat seat)
{
    if (engine.in_nmi)
        take_part_in_nmi(seat.cpu, seat.slot);
    else
        take_part(seat);
    atomic_store_explicit(&seat.slot->stamps[WINDOW_PHASES], hardware_tsc(), memory_order_release);
    report_to_boot_cpu(seat, ARRIVAL_OUT);
}

IN_WINDOW void lead_window(struct seat seat)
{
    watchdog_wait(seat.cpu, &engine.boot_signal, ARRIVAL_READY);
    enter(seat, PHASE_GATHER);
    barrier_signal(&engine.barrier, ARRIVAL_READY);
    obey_order(seat);
    watchdog_wait(seat.cpu, &engine.boot_signal, ARRIVAL_OUT);
    engine.ticks = hardware_tsc() - seat.slot->stamps[PHASE_GATHER];
    barrier_signal(&engine.barrier, ARRIVAL_OUT);
}

IN_WINDOW void follow_window(struct seat seat)
{
    watchdog_wait(seat.cpu, &seat.group->signal, ARRIVAL_READY);
    enter(seat, PHASE_GATHER);
    obey_order(seat);
    watchdog_wait(seat.cpu, &seat.group->signal, ARRIVAL_OUT);
}

static uint32_t smi_count(void)
{
    uint64_t count;
    processor_smi_count(&count);
    return (uint32_t)count;
}

static void run_on_cpu(struct cpu *self, void *context)
{
    (void)context;
    struct seat seat = seat_of(self);
    if (engine.job)
        seat.slot->task = engine.job->prepare(self, engine.job->context);
    seat.slot->smis = self->counts_smis ? smi_count() : 0;

    /* A CPU that never sees the order is then named under the phase that it holds up. */
    percpu_set_phase(&self->percpu, PHASE_GATHER);
    report_to_boot_cpu(seat, ARRIVAL_READY);
    if (self == cpus.boot)
        lead_window(seat);
    else
        follow_window(seat);
    seat.slot->smis = self->counts_smis ? smi_count() - seat.slot->smis : 0;
}

static struct slot *slot_at(size_t position)
{
    return &engine.slots[cpus.by_topology[position]->index];
}

void rendezvous_create(void)
{
    barrier_create(&engine.barrier);
    engine.predecessors = memory_allocate(cpus.threads * sizeof(size_t), "the rendezvous");
    engine.scratch = memory_allocate(cpus.cores * sizeof(size_t), "the rendezvous");
    engine.slots = memory_allocate(cpus.count * sizeof(struct slot), "the rendezvous");
    for (size_t position = 0; position < cpus.threads; position++)
        slot_at(position)->primary = cpus_is_first_of(position, LEVEL_CORE);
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

struct rendezvous_result rendezvous_run(const struct strategy *strategy, const struct job *job,
                                        bool in_nmi)
{
    clear();
    engine.job = job;
    engine.in_nmi = in_nmi;
    strategy_order(strategy, engine.predecessors, engine.scratch);
    for (size_t position = 0; position < cpus.threads; position++) {
        size_t before = engine.predecessors[position];
        slot_at(position)->predecessor = before == STRATEGY_NONE ? NULL : &slot_at(before)->done;
    }

    dispatch_all(PHASE_PREPARE, run_on_cpu, NULL);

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
