/*
 * The rendezvous: what stop_machine does for Linux's microcode loader, with a TSC stamp at every
 * step. Time runs down. (name) is the stamp that begins a phase, and ==== is a barrier.
 *
 *     boot CPU             another core's primary     its sibling
 *     prepare              prepare                    prepare
 *     ==== READY: the boot CPU sees the last arrival =====================
 *  +- (gather)
 *  |  order to stop -----> (gather) ----------------> (gather)
 *  |  ==== GATHERED ======================================================
 *  f  (wait)               (wait)                     (wait)
 *  r  (flush) WBINVD        :  serial only            :
 *  e  (load) WRMSR          :                         :  a bare spin
 *  e  (siblings) read back  :                         :
 *  z  (release) done -----> (flush) WBINVD            :
 *  e   :                   (load) WRMSR               :
 *  |   :                   (siblings) read back       :
 *  |   :                   (release) done ----------> (siblings) read back
 *  |   :                    :                         (release)
 *  |  ==== FINISHED ======================================================
 *  |  (end)                (end)                      (end)
 *  +- ==== OUT: the boot CPU sees the last arrival =======================
 *
 * The strategy says whose `done` each CPU waits for. Between READY and OUT is the window: nothing
 * is parsed, allocated or printed in it, and every wait is a bare spin.
 *
 * Under state=idle or guest, an AP sleeps or runs its guest after READY, and the order comes with
 * an IPI. Nobody passes GATHERED until all are back, and a guest resumes only after (end).
 */
#include "smp/rendezvous.h"

#include "kernel/cpu/clock.h"
#include "kernel/memory.h"
#include "kernel/reporter.h"
#include "smp/apic.h"
#include "smp/barrier.h"
#include "smp/dispatch.h"
#include "smp/watchdog.h"

/* Whatever a call costs in the window is counted in the freeze. */
#define IN_WINDOW static inline __attribute__((always_inline))

/* For the last AP to reach its deep state, or its guest, after it has said that it is ready. */
#define SETTLE_US 2000

/* The signal that follows an arrival has the same number. */
enum arrival {
    ARRIVAL_READY = 1, /* answered by the order to stop */
    ARRIVAL_GATHERED,
    ARRIVAL_FINISHED,
    ARRIVAL_OUT,
};
_Static_assert((int)ARRIVAL_OUT == BARRIER_ARRIVALS, "a counter for each arrival");

struct slot {
    CACHE_ALIGNED struct task task;
    const struct slot *predecessor;
    bool primary, follows_wave;
    atomic_bool left_nmi;
    /* Polled by the CPUs that follow this one. */
    CACHE_ALIGNED atomic_uint done;
    const struct slot *peer;
};

static struct {
    struct barrier barrier;
    struct slot *slots; /* by CPU index */
    struct turn *turns;
    size_t *scratch;
    struct rendezvous run;
    const struct ap_state *state; /* NULL if the APs spin */
    struct stamps *stamps;
    atomic_bool stopped;
    /* The first and last arrivals concern the boot CPU alone. */
    CACHE_ALIGNED atomic_uint boot_signal;
    CACHE_ALIGNED uint64_t ticks;
} engine;

/* What a CPU needs in the window, passed by value so that it stays in registers. */
struct member {
    struct cpu *cpu;
    struct slot *slot;
    struct stamps *stamps;
    struct barrier_group *group;
};

static struct member member_of(struct cpu *cpu)
{
    size_t index = cpu->index;
    return (struct member){cpu, &engine.slots[index], &engine.stamps[index],
                           engine.barrier.group_of[index]};
}

/* hardware_tsc is LFENCE, RDTSC, LFENCE. */
IN_WINDOW void stamp(struct member self, enum phase phase)
{
    percpu_set_phase(&self.cpu->percpu, phase_names[phase]);
    atomic_store_explicit(&self.stamps->at[phase], hardware_tsc(), memory_order_release);
}

IN_WINDOW void wait_for_all(struct member self, enum arrival arrival)
{
    if (barrier_arrive(&engine.barrier, self.group, arrival))
        barrier_signal(&engine.barrier, arrival);
    else
        watchdog_wait(self.cpu, &self.group->signal, arrival);
}

IN_WINDOW void tell_boot_cpu(struct member self, enum arrival arrival)
{
    if (barrier_arrive(&engine.barrier, self.group, arrival))
        atomic_store_explicit(&engine.boot_signal, arrival, memory_order_release);
}

/* No write starts after a failed read-back, or while a hang or trap is being reported. */
IN_WINDOW bool will_write(const struct task *task, const struct job *job)
{
    return task->payload && !atomic_load_explicit(&engine.stopped, memory_order_relaxed) &&
           !reporter_is_claimed() && job->wants_write(task->data);
}

IN_WINDOW void write(const struct task *task, const struct job *job)
{
    if (!job->write(task->payload))
        job->write_failed(task->data);
}

IN_WINDOW void do_task(struct member self, const struct job *job)
{
    const struct task *task = &self.slot->task;
    bool writes = will_write(task, job);
    atomic_store_explicit(&self.cpu->percpu.in_risky_work, true, memory_order_relaxed);
    if (writes && job->flush) {
        stamp(self, PHASE_FLUSH);
        hardware_flush_caches();
    }
    if (writes && self.slot->primary) {
        /* The load: a WRMSR, in ucode/intel.c or ucode/amd.c, between its two stamps. */
        stamp(self, PHASE_LOAD);
        write(task, job);
        stamp(self, PHASE_SIBLINGS);
    } else {
        stamp(self, PHASE_SIBLINGS);
        if (writes)
            write(task, job);
    }
    if (!job->read_back(task->data))
        engine.stopped = true;
    atomic_store_explicit(&self.cpu->percpu.in_risky_work, false, memory_order_relaxed);
}

/* Out of line, so that only a ramp pays for it. */
static __attribute__((noinline, cold)) void wait_for_peers(struct cpu *self,
                                                           const struct slot *slot)
{
    for (const struct slot *peer = slot->peer; peer; peer = peer->peer)
        watchdog_wait(self, &peer->done, 1);
}

IN_WINDOW void take_part(struct member self)
{
    wait_for_all(self, ARRIVAL_GATHERED);
    stamp(self, PHASE_WAIT);
    if (self.slot->predecessor) {
        watchdog_wait(self.cpu, &self.slot->predecessor->done, 1);
        if (__builtin_expect(self.slot->follows_wave, 0))
            wait_for_peers(self.cpu, self.slot->predecessor);
    }
    if (engine.run.job)
        do_task(self, engine.run.job);
    stamp(self, PHASE_RELEASE);
    atomic_store_explicit(&self.slot->done, 1, memory_order_release);
    wait_for_all(self, ARRIVAL_FINISHED);
}

static void nmi_handler(void)
{
    struct member self = member_of(cpus_self());
    take_part(self);
    atomic_store_explicit(&self.slot->left_nmi, true, memory_order_release);
}

/* No further NMI can arrive until the handler returns. */
static __attribute__((noinline)) void take_part_in_nmi(struct cpu *self, const struct slot *slot)
{
    self->percpu.nmi_work = nmi_handler;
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

IN_WINDOW void stop_and_check_out(struct member self)
{
    if (engine.run.in_nmi)
        take_part_in_nmi(self.cpu, self.slot);
    else
        take_part(self);
    atomic_store_explicit(&self.stamps->at[PHASE_COUNT], hardware_tsc(), memory_order_release);
    tell_boot_cpu(self, ARRIVAL_OUT);
}

static void let_aps_settle(void)
{
    for (uint64_t end = clock_deadline_us(SETTLE_US); !clock_has_passed(end);)
        hardware_relax();
}

/* One by one, as stop_machine wakes its threads. The watchdog names a CPU whose IPI is lost. */
static void interrupt_aps(void)
{
    for (size_t position = 1; position < cpus.threads; position++)
        apic_send(cpus.boot, cpus.by_topology[position]->percpu.apic_id, APIC_WAKE);
}

/* The freeze lies between this function's two readings of the TSC. */
IN_WINDOW void run_on_boot_cpu(struct member self)
{
    watchdog_wait(self.cpu, &engine.boot_signal, ARRIVAL_READY);
    if (engine.state)
        let_aps_settle();
    stamp(self, PHASE_GATHER);
    barrier_signal(&engine.barrier, ARRIVAL_READY);
    if (engine.state)
        interrupt_aps();
    stop_and_check_out(self);
    watchdog_wait(self.cpu, &engine.boot_signal, ARRIVAL_OUT);
    engine.ticks = hardware_tsc() - self.stamps->at[PHASE_GATHER];
    barrier_signal(&engine.barrier, ARRIVAL_OUT);
}

IN_WINDOW void run_on_spinning_ap(struct member self)
{
    watchdog_wait(self.cpu, &self.group->signal, ARRIVAL_READY);
    stamp(self, PHASE_GATHER);
    stop_and_check_out(self);
    watchdog_wait(self.cpu, &self.group->signal, ARRIVAL_OUT);
}

static __attribute__((noinline)) void run_on_interrupted_ap(struct cpu *cpu,
                                                            const struct ap_state *state)
{
    struct member self = member_of(cpu);
    percpu_set_phase(&cpu->percpu, state->phase);
    watchdog_begin_wait(cpu, &self.group->signal, ARRIVAL_READY);
    cpu->awaits_ipi = true;
    /* The signal is raised before the IPI is sent, so an older interrupt cannot swallow the order.
     */
    do
        state->wait(cpu);
    while (!watchdog_has_reached(&self.group->signal, ARRIVAL_READY));
    atomic_store_explicit(&cpu->awaits_ipi, false, memory_order_relaxed);
    watchdog_end_wait(cpu);

    stamp(self, PHASE_GATHER);
    stop_and_check_out(self);
    if (state->resume)
        state->resume(cpu);
    watchdog_wait(cpu, &self.group->signal, ARRIVAL_OUT);
}

static void run_on_cpu(struct cpu *cpu, void *context)
{
    (void)context;
    struct member self = member_of(cpu);
    const struct ap_state *state = cpu == cpus.boot ? NULL : engine.state;
    if (engine.run.job)
        self.slot->task = engine.run.job->prepare(cpu, engine.run.job->context);
    if (state)
        state->enter(cpu);
    stamps_start_counters(self.stamps, cpu);

    /* A CPU that never sees the order is then named under the phase that it holds up. */
    percpu_set_phase(&cpu->percpu, phase_names[PHASE_GATHER]);
    tell_boot_cpu(self, ARRIVAL_READY);
    if (cpu == cpus.boot)
        run_on_boot_cpu(self);
    else if (state)
        run_on_interrupted_ap(cpu, state);
    else
        run_on_spinning_ap(self);

    stamps_stop_counters(self.stamps, cpu);
}

static struct slot *slot_at(size_t position)
{
    return position == STRATEGY_NONE ? NULL : &engine.slots[cpus.by_topology[position]->index];
}

void rendezvous_create(void)
{
    barrier_create(&engine.barrier);
    strategy_assign_waves();
    engine.turns = memory_allocate(cpus.threads * sizeof(struct turn), "the rendezvous");
    engine.scratch = memory_allocate(cpus.cores * sizeof(size_t), "the rendezvous");
    engine.slots = memory_allocate(cpus.count * sizeof(struct slot), "the rendezvous");
}

uint64_t rendezvous_run(const struct rendezvous *rendezvous, struct stamps *stamps)
{
    engine.run = *rendezvous;
    engine.state = states_hooks(rendezvous->state);
    engine.stamps = stamps;
    engine.boot_signal = 0;
    engine.stopped = false;
    stamps_clear(stamps);
    barrier_reset(&engine.barrier);
    strategy_order(&rendezvous->strategy, engine.turns, engine.scratch);
    for (size_t position = 0; position < cpus.threads; position++) {
        *slot_at(position) = (struct slot){
            .predecessor = slot_at(engine.turns[position].predecessor),
            .peer = slot_at(engine.turns[position].peer),
            .follows_wave = rendezvous->strategy.in_waves,
            .primary = cpus_is_first_of(position, LEVEL_CORE),
        };
    }

    dispatch_all("prepare", run_on_cpu, NULL);
    if (engine.state && engine.state->leave)
        dispatch_to(cpus.by_topology + 1, cpus.threads - 1, "guest", engine.state->leave, stamps);
    return engine.ticks;
}
