#include "smp/watchdog.h"

#include "kernel/cpu/clock.h"
#include "kernel/ending.h"
#include "kernel/log.h"
#include "kernel/reporter.h"
#include "kernel/trap.h"

enum {
    LOOKS_PER_TIMEOUT = 4,
    /* In looks. The boot CPU reports if it can; a thread beside a stuck one comes last. */
    PATIENCE_BOOT_CPU = LOOKS_PER_TIMEOUT,
    PATIENCE_OTHER_CORE = PATIENCE_BOOT_CPU + 3,
    PATIENCE_SAME_CORE = PATIENCE_OTHER_CORE + 3,
    /* The `cpu` records name them all. */
    NAMED_LIMIT = 16,
};

struct vigil {
    uint64_t next_look;
    uint64_t progress;
    unsigned quiet_looks;
};

static uint32_t timeout;

void watchdog_set_timeout_ms(uint32_t timeout_ms)
{
    timeout = timeout_ms;
}

uint32_t watchdog_timeout_ms(void)
{
    return timeout;
}

/* Read from each CPU's own line a few times a time-out, so that progress costs no shared write. */
static uint64_t total_progress(void)
{
    uint64_t total = 1;
    for (size_t i = 0; i < cpus.count; i++) {
        const struct cpu *cpu = &cpus.all[i];
        total += ((uint64_t)cpu->percpu.heartbeats + cpu->completed) * (PHASE_IDLE + 1) +
                 cpu->percpu.phase;
    }
    return total;
}

static bool is_idle(const struct cpu *cpu)
{
    return cpu != cpus.boot && cpu->ordered == cpu->completed;
}

/* A CPU that has work and is not waiting for anybody else is the one that others wait for. */
static bool is_working(const struct cpu *cpu)
{
    if (is_idle(cpu))
        return false;
    const atomic_uint *awaited = cpu->awaited;
    return !awaited || *awaited >= cpu->awaited_value;
}

static unsigned patience(const struct cpu *self)
{
    if (self == cpus.boot)
        return PATIENCE_BOOT_CPU;
    for (size_t i = 0; i < cpus.count; i++) {
        const struct cpu *other = &cpus.all[i];
        if (other != self && cpus_share(other, self, LEVEL_CORE) && is_working(other))
            return PATIENCE_SAME_CORE;
    }
    return PATIENCE_OTHER_CORE;
}

static bool has_expired(struct vigil *vigil, const struct cpu *self)
{
    uint64_t now = hardware_tsc();
    if (now < vigil->next_look)
        return false;
    /* Short waits, which are nearly all, never look at another CPU. */
    if (vigil->next_look) {
        uint64_t progress = total_progress();
        vigil->quiet_looks = progress == vigil->progress ? vigil->quiet_looks + 1 : 0;
        vigil->progress = progress;
    }
    vigil->next_look = now + clock_ticks_in_us(timeout * UINT64_C(1000) / LOOKS_PER_TIMEOUT);
    return vigil->quiet_looks >= PATIENCE_BOOT_CPU && vigil->quiet_looks >= patience(self);
}

static bool is_loading(const struct cpu *cpu)
{
    return phase_is_loading(cpu->percpu.phase);
}

/* All are marked before any is named, since printing takes long. */
static size_t blame(bool (*is_guilty)(const struct cpu *cpu))
{
    for (size_t i = 0; i < cpus.count; i++)
        cpus.all[i].hung = !cpus.all[i].percpu.trapped && is_guilty(&cpus.all[i]);

    size_t count = 0;
    for (size_t i = 0; i < cpus.count; i++) {
        const struct cpu *cpu = &cpus.all[i];
        if (!cpu->hung || ++count > NAMED_LIMIT)
            continue;
        enum phase phase = cpu->percpu.phase;
        log_cpu_error(
            "hung", cpu->percpu.apic_id, phase,
            "CPU %u (package %u, core %u) hung in phase %s: no CPU made progress for %u ms",
            cpu->percpu.apic_id, cpu->topology.package, cpu->topology.core, phase_name(phase),
            timeout);
    }
    if (count > NAMED_LIMIT)
        log_error("hung", "%zu more CPUs hung", count - NAMED_LIMIT);
    return count;
}

void watchdog_expire(void)
{
    if (!reporter_claim())
        reporter_park();
    if (!blame(is_working))
        log_error("timeout",
                  "no CPU made progress for %u ms, and then one did; raise timeout=", timeout);
    ending_abort();
}

void watchdog_wait_slowly(struct cpu *self, const atomic_uint *signal, unsigned value)
{
    struct vigil vigil = {0};
    while (!watchdog_spin(signal, value)) {
        if (reporter_is_claimed())
            reporter_park();
        if (has_expired(&vigil, self))
            watchdog_expire();
    }
}

static bool has_stopped(const struct cpu *cpu)
{
    return cpu->percpu.trapped || cpu->percpu.parked || is_idle(cpu);
}

/*
 * A trap's report waits for every other CPU to stop. Loads that are under way, or just about to
 * be, then have their results, and the boot CPU no longer changes what is to be reported.
 */
static void settle(void)
{
    uint64_t deadline = clock_deadline_ms(timeout);
    for (size_t i = 0; i < cpus.count; i++) {
        const struct cpu *cpu = &cpus.all[i];
        while (!has_stopped(cpu) && !clock_has_passed(deadline))
            hardware_relax();
    }
    if (clock_has_passed(deadline))
        blame(is_loading);
}

void watchdog_start(void)
{
    trap_set_settle(settle);
}
