/* Wakes APs by IPI to run a function, and waits for them. */
#include "smp/dispatch.h"

#include "kernel/lib/bytes.h"
#include "smp/apic.h"
#include "smp/watchdog.h"

struct round {
    cpu_work work;
    void *context;
    CACHE_ALIGNED atomic_uint boot_cpu_done;
};

/* They stand from the boot CPU's first output to its next order, so never during a measurement. */
static struct {
    struct cpu *cpus[2];
    size_t count;
    atomic_uint dismissed;
} sentries;

static void dismiss_sentries(void)
{
    if (!sentries.count)
        return;
    sentries.dismissed = 1;
    for (; sentries.count; sentries.count--) {
        const struct cpu *cpu = sentries.cpus[sentries.count - 1];
        watchdog_wait(cpus.boot, &cpu->completed, cpu->ordered);
    }
}

void dispatch_serve(struct cpu *self)
{
    for (;;) {
        while (self->ordered == self->completed) {
            hardware_sleep();
            apic_acknowledge(self);
        }
        self->work(self, self->context);
        percpu_set_phase(&self->percpu, "idle");
        self->completed++;
    }
}

static void order(struct cpu *cpu, const char *phase, cpu_work work, void *context)
{
    cpu->work = work;
    cpu->context = context;
    percpu_set_phase(&cpu->percpu, phase);
    cpu->ordered++;
    /* If this is lost, dispatch_finish names the CPU that never woke. */
    apic_send(cpus.boot, cpu->percpu.apic_id, APIC_WAKE);
}

static void stand_sentry(struct cpu *self, void *first)
{
    watchdog_stand_sentry(self, &sentries.dismissed, self != first);
}

void dispatch_post_sentries(void)
{
    if (cpus_self() != cpus.boot || sentries.count)
        return;
    sentries.dismissed = 0;
    /* Far from the boot CPU and from each other, since a hang may take a whole core. */
    const size_t positions[] = {cpus.threads - 1, cpus.threads / 2};
    for (size_t i = 0; i < COUNT_OF(positions); i++) {
        struct cpu *cpu = cpus.by_topology[positions[i]];
        if (cpu == cpus.boot || cpu->ordered != cpu->completed)
            continue;
        sentries.cpus[sentries.count++] = cpu;
        order(cpu, "idle", stand_sentry, sentries.cpus[0]);
    }
}

void dispatch_start(struct cpu *cpu, const char *phase, cpu_work work, void *context)
{
    dismiss_sentries();
    order(cpu, phase, work, context);
}

void dispatch_finish(struct cpu *cpu)
{
    dismiss_sentries();
    watchdog_wait(cpus.boot, &cpu->completed, cpu->ordered);
}

/* An AP stays awake while the boot CPU works, to report it if it hangs. */
static void work_then_monitor_boot_cpu(struct cpu *self, void *context)
{
    struct round *round = context;
    round->work(self, round->context);
    watchdog_wait(self, &round->boot_cpu_done, 1);
}

void dispatch_to(struct cpu *const *chosen, size_t count, const char *phase, cpu_work work,
                 void *context)
{
    struct round round = {.work = work, .context = context};
    bool takes_part = false;
    dismiss_sentries();
    percpu_set_phase(&cpus.boot->percpu, phase);
    for (size_t i = 0; i < count; i++) {
        if (chosen[i] == cpus.boot)
            takes_part = true;
        else
            dispatch_start(chosen[i], phase, work_then_monitor_boot_cpu, &round);
        percpu_heartbeat(&cpus.boot->percpu);
    }
    if (takes_part)
        work(cpus.boot, context);
    round.boot_cpu_done = 1;
    for (size_t i = 0; i < count; i++) {
        if (chosen[i] != cpus.boot)
            dispatch_finish(chosen[i]);
    }
    percpu_set_phase(&cpus.boot->percpu, "report");
}

void dispatch_all(const char *phase, cpu_work work, void *context)
{
    dispatch_to(cpus.by_topology, cpus.threads, phase, work, context);
}
