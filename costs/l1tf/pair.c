/* The IPIs and barriers between the two threads of the measured core. */
#include "costs/l1tf/pair.h"

#include "costs/l1tf/bench.h"
#include "kernel/lib/string.h"
#include "smp/apic.h"
#include "smp/watchdog.h"

enum {
    APIC_KICK = APIC_WAKE - APIC_WAKE_VECTOR + GUEST_KICK_VECTOR,
    OVERDUE_PERIOD_LIMIT = 4,
};

static struct {
    struct {
        CACHE_ALIGNED atomic_uint barriers_reached;
        atomic_uint kicks_sent;
        unsigned kicks_taken;
        unsigned stops;
    } threads[THREAD_LIMIT];
    CACHE_ALIGNED atomic_uint latest_stop;
} pair;

void pair_reset(void)
{
    memset(&pair, 0, sizeof(pair));
}

void pair_barrier(unsigned thread)
{
    if (bench.core.thread_count == 1)
        return;
    unsigned number = pair.threads[thread].barriers_reached + 1;
    atomic_store_explicit(&pair.threads[thread].barriers_reached, number, memory_order_release);
    watchdog_wait(bench.core.threads[thread], &pair.threads[!thread].barriers_reached, number);
}

static void kick_other(unsigned thread)
{
    apic_send(bench.core.threads[thread], bench.core.threads[!thread]->percpu.apic_id, APIC_KICK);
    atomic_store_explicit(&pair.threads[thread].kicks_sent, pair.threads[thread].kicks_sent + 1,
                          memory_order_release);
}

struct guest_state pair_idle_guest(void)
{
    struct guest_state idle = guest_idle();
    idle.timer = bench_watchdog_count();
    return idle;
}

/*
 * The host keeps interrupts off, so a kick can be taken only in a guest. If the other thread has
 * made no progress for a whole watchdog period, or the kick is overdue, this one polls instead
 * of halting, so that the watchdog runs.
 */
static void wait_for_kick(unsigned thread)
{
    struct cpu *self = bench.core.threads[thread];
    const struct percpu *other = &bench.core.threads[!thread]->percpu;
    const atomic_uint *sent = &pair.threads[!thread].kicks_sent;
    unsigned number = ++pair.threads[thread].kicks_taken;
    for (unsigned overdue_periods = 0; overdue_periods < OVERDUE_PERIOD_LIMIT;) {
        unsigned heartbeats = other->heartbeats;
        struct guest_state idle = pair_idle_guest();
        watchdog_begin_wait(self, sent, number);
        enum guest_exit exit = guest_enter(&bench.threads[thread].guest, &idle);
        watchdog_end_wait(self);
        if (exit == GUEST_KICKED)
            return;
        if (exit == GUEST_TIMER && *sent >= number)
            overdue_periods++;
        else if (exit == GUEST_TIMER && other->heartbeats == heartbeats)
            watchdog_wait(self, sent, number);
    }
    watchdog_expire();
}

bool pair_stop_both(unsigned thread, enum guest_exit exit)
{
    unsigned stop = ++pair.threads[thread].stops;
    bool first = atomic_exchange(&pair.latest_stop, stop) != stop;
    if (first)
        kick_other(thread);
    else if (exit == GUEST_KICKED)
        pair.threads[thread].kicks_taken++;
    else /* Both exited at once. A pending kick would cause a spurious exit after the next entry. */
        wait_for_kick(thread);
    pair_barrier(thread);
    return first;
}

void pair_park(void)
{
    /* The boot CPU has to notice a hang, so it may halt only if a timer will wake it. */
    if (bench.core.threads[THREAD_SIBLING] == cpus.boot && !bench.timer_hz)
        watchdog_wait(cpus.boot, &pair.threads[THREAD_LEAD].kicks_sent,
                      pair.threads[THREAD_SIBLING].kicks_taken + 1);
    wait_for_kick(THREAD_SIBLING);
}

void pair_wake(void)
{
    kick_other(THREAD_LEAD);
}
