/* The slow part of a wait: looks for progress on any CPU, and names those that have hung. */
#include "smp/watchdog.h"

#include "kernel/cpu/clock.h"
#include "kernel/drivers/console.h"
#include "kernel/ending.h"
#include "kernel/log.h"
#include "kernel/reporter.h"
#include "kernel/trap.h"

enum {
    CHECKS_PER_TIMEOUT = 4,
    /* Checks without progress before a CPU reports.
     * The boot CPU reports if it can; a thread beside a stuck one comes last. */
    LIMIT_BOOT_CPU = CHECKS_PER_TIMEOUT,
    LIMIT_OTHER_CORE = LIMIT_BOOT_CPU + 3,
    LIMIT_SAME_CORE = LIMIT_OTHER_CORE + 3,
    /* The `cpu` records name them all. */
    NAMED_LIMIT = 16,
    /* Added to the time-out. A UART may stall for 15 s, and a large screen takes seconds to draw.
     */
    OUTPUT_ALLOWANCE_MS = 30000,
};

struct monitor {
    uint64_t next_check;
    uint64_t progress;
    unsigned quiet_checks;
};

static _Atomic uint32_t timeout;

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
        total += ((uint64_t)(cpu->percpu.heartbeats + cpu->completed) << 32) +
                 (uintptr_t)cpu->percpu.phase;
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

static unsigned check_limit(const struct cpu *self)
{
    if (self == cpus.boot)
        return LIMIT_BOOT_CPU;
    for (size_t i = 0; i < cpus.count; i++) {
        const struct cpu *other = &cpus.all[i];
        if (other != self && cpus_share(other, self, LEVEL_CORE) && is_working(other))
            return LIMIT_SAME_CORE;
    }
    return LIMIT_OTHER_CORE;
}

static bool has_expired(struct monitor *monitor, const struct cpu *self)
{
    uint64_t now = hardware_tsc();
    if (now < monitor->next_check)
        return false;
    /* Short waits, which are nearly all, never look at another CPU. */
    if (monitor->next_check) {
        uint64_t progress = total_progress();
        monitor->quiet_checks = progress == monitor->progress ? monitor->quiet_checks + 1 : 0;
        monitor->progress = progress;
    }
    monitor->next_check = now + clock_ticks_in_us(timeout * UINT64_C(1000) / CHECKS_PER_TIMEOUT);
    return monitor->quiet_checks >= LIMIT_BOOT_CPU && monitor->quiet_checks >= check_limit(self);
}

static bool is_in_risky_work(const struct cpu *cpu)
{
    return cpu->percpu.in_risky_work;
}

/* All are marked before any is named, since printing takes long. */
static size_t report_hung(bool (*is_stuck)(const struct cpu *cpu))
{
    for (size_t i = 0; i < cpus.count; i++)
        cpus.all[i].hung = !cpus.all[i].percpu.trapped && is_stuck(&cpus.all[i]);

    size_t count = 0;
    for (size_t i = 0; i < cpus.count; i++) {
        const struct cpu *cpu = &cpus.all[i];
        if (!cpu->hung || ++count > NAMED_LIMIT)
            continue;
        const char *phase = cpu->percpu.phase;
        log_cpu_error(
            "hung", cpu->percpu.apic_id, phase,
            "CPU %u (package %u, core %u) hung in phase %s: no CPU made progress for %u ms",
            cpu->percpu.apic_id, cpu->topology.package, cpu->topology.core, phase, timeout);
    }
    if (count > NAMED_LIMIT)
        log_error("hung", "%zu more CPUs hung", count - NAMED_LIMIT);
    return count;
}

void watchdog_expire(void)
{
    reporter_claim();
    if (!report_hung(is_working))
        log_error("timeout",
                  "no CPU made progress for %u ms, and then one did; raise timeout=", timeout);
    ending_abort();
}

void watchdog_wait_slowly(struct cpu *self, const atomic_uint *signal, unsigned value)
{
    struct monitor monitor = {0};
    while (!watchdog_spin(signal, value)) {
        if (reporter_is_claimed())
            reporter_park();
        if (has_expired(&monitor, self))
            watchdog_expire();
    }
}

/* False if it was dismissed first, or the log is finished. */
static bool await_silence(const atomic_uint *dismissed, uint64_t limit_ms)
{
    size_t sent = console_bytes_sent();
    uint64_t deadline = clock_deadline_ms(limit_ms);
    while (!watchdog_spin(dismissed, 1) && !reporter_has_finished()) {
        if (sent != console_bytes_sent()) {
            sent = console_bytes_sent();
            deadline = clock_deadline_ms(limit_ms);
        } else if (clock_has_passed(deadline)) {
            return true;
        }
    }
    return false;
}

void watchdog_stand_sentry(struct cpu *self, const atomic_uint *dismissed, bool is_last_resort)
{
    uint64_t limit_ms = (uint64_t)timeout + OUTPUT_ALLOWANCE_MS;
    watchdog_begin_wait(self, dismissed, 1);
    self->awaits_ipi = true;
    if (!await_silence(dismissed, is_last_resort ? 2 * limit_ms : limit_ms)) {
        self->awaits_ipi = false;
        watchdog_end_wait(self);
        return;
    }
    const struct percpu *claimant = reporter.claimant;
    const struct percpu *stuck = claimant ? claimant : &cpus.boot->percpu;
    reporter_take_over();
    if (is_last_resort)
        ending_leave_silently();
    if (log_has_ended())
        ending_finish();
    log_cpu_error("hung", stuck->apic_id, stuck->phase,
                  "CPU %u hung outside a window, in phase %s: it printed nothing for %lu ms",
                  stuck->apic_id, stuck->phase, limit_ms);
    ending_abort();
}

static bool has_stopped(const struct cpu *cpu)
{
    return cpu->percpu.trapped || cpu->percpu.parked || cpu->awaits_ipi || is_idle(cpu);
}

/*
 * A trap's report waits for every other CPU to stop. Loads that are under way, or just about to
 * be, then have their results, and the boot CPU no longer changes what is to be reported.
 */
static void wait_for_all_to_stop(void)
{
    uint64_t deadline = clock_deadline_ms(timeout);
    for (size_t i = 0; i < cpus.count; i++) {
        const struct cpu *cpu = &cpus.all[i];
        while (!has_stopped(cpu) && !clock_has_passed(deadline))
            hardware_relax();
    }
    if (clock_has_passed(deadline))
        report_hung(is_in_risky_work);
}

void watchdog_start(uint32_t timeout_ms)
{
    timeout = timeout_ms;
    trap_before_report(wait_for_all_to_stop);
}
