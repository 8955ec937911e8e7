/* What can strike a CPU at any call of the seam, and the calls that only wait. */
#include <string.h>

#include "kernel/cpu/percpu.h"
#include "kernel/trap.h"
#include "smp/stamps.h"
#include "tests/fake/state.h"

enum {
    TSC_TICKS = 25,
    /* A CPU that reads the clock more often than this, and does nothing else, is in a delay. */
    CLOCK_READS_IN_A_ROW = 64,
    /* A delay then overshoots by at most one part in so many. */
    DELAY_PARTS = 32,
};

static void follow_phase(struct fake_cpu *self)
{
    const struct percpu *percpu = self->percpu ? *self->percpu : NULL;
    const char *phase = percpu ? percpu->phase : "boot";
    if (phase == self->phase || !strcmp(phase, self->phase))
        return;
    bool is_inside = false;
    for (size_t i = 0; i < PHASE_COUNT; i++)
        is_inside |= !strcmp(phase, phase_names[i]);
    fake.cpus_in_window += (size_t)is_inside - self->in_window;
    self->in_window = is_inside;
    if (!strcmp(phase, "gather")) {
        self->windows++;
        self->flushed = false;
    }
    self->phase = phase;
    self->calls_in_phase = 0;
    fake_stir();
}

static void take_trap(unsigned vector)
{
    if (!fake_self->has_descriptors)
        fake_break("a trap before the IDT is loaded");
    if (fake_self->core->loader == fake_self)
        fake_self->core->loader = NULL;
    fake_self->in_nmi |= vector == VECTOR_NMI;
    trap_handle(&(struct trap){.vector = vector, .instruction = 0x201234});
}

static void broadcast_machine_check(void)
{
    for (struct fake_cpu *cpu = fake.cpus; cpu < fake.cpus + fake.cpu_count; cpu++) {
        cpu->machine_check_pending = true;
        if (cpu->state == CPU_SLEEPS || cpu->state == CPU_HALTED)
            fake_wake(cpu);
    }
}

static void strike(enum fake_quirk_kind event)
{
    fake.trace->events++;
    if (event == EVENT_HANG) {
        fake_stop(CPU_HUNG);
    } else if (event == EVENT_SMI) {
        fake_self->smis++;
        fake_spend(FAKE_MS);
    } else if (event == EVENT_BROADCAST_MACHINE_CHECK) {
        broadcast_machine_check();
    } else {
        take_trap(event == EVENT_NMI ? VECTOR_NMI : VECTOR_MACHINE_CHECK);
    }
}

void fake_observe(uint64_t ticks)
{
    struct fake_cpu *self = fake_self;
    follow_phase(self);
    fake.now += ticks;
    self->fenced = false;

    unsigned earlier_calls = self->calls_in_phase++;
    for (size_t i = 0; i < COUNT_OF(fake.machine.quirks); i++) {
        const struct fake_quirk *quirk = &fake.machine.quirks[i];
        if (quirk->kind >= EVENT_HANG && !strcmp(quirk->phase, self->phase) && self->percpu &&
            earlier_calls >= quirk->value && !(self->events_done & BIT(i)) &&
            fake_quirk_applies(quirk, self)) {
            self->events_done |= BIT(i);
            strike(quirk->kind);
        }
    }
    if (self->calls_until_nmi && !--self->calls_until_nmi)
        fake_take_nmi();
    if (self->machine_check_pending) {
        self->machine_check_pending = false;
        take_trap(VECTOR_MACHINE_CHECK);
    }
}

void fake_act(uint64_t ticks)
{
    fake_observe(ticks);
    fake_self->clock_reads = 0;
    fake_stir();
}

uint64_t hardware_tsc(void)
{
    struct fake_cpu *self = fake_self;
    fake_observe(TSC_TICKS);
    fake_maybe_preempt();
    if (!self->clock_reads++)
        self->clock_reads_began = fake.now;
    if (self->clock_reads > CLOCK_READS_IN_A_ROW)
        fake_spend(smaller((fake.now - self->clock_reads_began) / DELAY_PARTS, FAKE_MS));
    return fake.now + fake_quirk_value(self, QUIRK_TSC_OFFSET, 0);
}

void hardware_relax(void)
{
    fake_observe(0);
    fake_self->clock_reads = 0;
    fake_self->has_paused = true;
    fake_serve_mailbox();
    fake_poll();
}

void hardware_sleep(void)
{
    struct fake_cpu *self = fake_self;
    fake_act(0);
    fake_require_quiet_core("HLT beside a loading sibling");
    const struct fake_quirk *never = fake_quirk(self, QUIRK_NEVER_WAKES);
    bool is_deaf = never && !strcmp(never->phase, self->phase);
    while (!self->wake_pending || self->in_service || is_deaf) {
        fake_stop(CPU_SLEEPS);
        fake_act(0);
    }
    self->wake_pending = false;
    self->in_service = true;
    if (fake_quirk(self, QUIRK_WAKE_TICKS)) {
        /* Until then it still counts as asleep beside a sibling. */
        self->is_waking = true;
        fake_spend(fake_quirk_value(self, QUIRK_WAKE_TICKS, 0));
        self->is_waking = false;
    }
}

void hardware_mwait(uint32_t hint)
{
    fake.trace->mwait_hint = hint + 1;
    hardware_sleep();
}

void hardware_halt(void)
{
    for (;;) {
        fake_act(0);
        /* A load that hangs never ends, and the boot has to. */
        const struct fake_cpu *loader = fake_self->core->loader;
        if (loader && loader->state != CPU_HUNG)
            fake_break("HLT beside a loading sibling");
        fake_stop(CPU_HALTED);
    }
}

void hardware_fence(void)
{
    fake_act(0);
    fake_self->fenced = true;
}

void hardware_set_percpu(void *const *pointer)
{
    fake_require_quiet_core("an MSR access beside a loading sibling");
    fake_self->percpu = pointer;
}

void *hardware_percpu(void)
{
    return *fake_self->percpu;
}
