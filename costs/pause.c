/* The `sibling-pause` probe: stops a busy thread by IPI and lets it go, which needs no guest. */
#include "costs/instructions.h"
#include "costs/probes.h"
#include "kernel/reporter.h"
#include "smp/apic.h"
#include "smp/watchdog.h"

enum {
    /* Far longer than the gap between two requests. */
    SPINS_BEFORE_WATCHING = 10000,
};

/* Each counts the pauses that have come so far. */
static struct {
    CACHE_ALIGNED atomic_uint requested;
    atomic_uint released;
    atomic_bool ended;
    uint32_t target;
    CACHE_ALIGNED atomic_uint stopped;
    atomic_uint resumed;
    atomic_uint is_serving;
} pauses;

/* The interrupt that woke this CPU for the job may still be pending, so one proves no request. */
static void await_request(struct cpu *self, unsigned number)
{
    for (;;) {
        if (instructions_await_interrupt(SPINS_BEFORE_WATCHING)) {
            apic_acknowledge(self);
            if (pauses.requested >= number)
                return;
        } else if (reporter_is_claimed()) {
            reporter_park();
        } else {
            watchdog_wait(self, &pauses.requested, number);
        }
    }
}

static void serve(void)
{
    struct cpu *self = cpus_self();
    pauses.requested = pauses.released = pauses.stopped = pauses.resumed = 0;
    pauses.ended = false;
    pauses.target = self->percpu.apic_id;
    pauses.is_serving = 1;
    for (unsigned number = 1;; number++) {
        await_request(self, number);
        if (pauses.ended)
            return;
        atomic_store_explicit(&pauses.stopped, number, memory_order_release);
        watchdog_wait(self, &pauses.released, number);
        atomic_store_explicit(&pauses.resumed, number, memory_order_release);
    }
}

/* An earlier request could merge with the interrupt that wakes the target, and be lost. */
static const char *begin(void)
{
    watchdog_wait(cpus_self(), &pauses.is_serving, 1);
    return NULL;
}

static unsigned request(const struct cpu *self)
{
    unsigned number = ++pauses.requested;
    apic_send(self, pauses.target, APIC_WAKE);
    return number;
}

bool pause_and_resume(unsigned count)
{
    struct cpu *self = cpus_self();
    while (count--) {
        unsigned number = request(self);
        watchdog_wait(self, &pauses.stopped, number);
        atomic_store_explicit(&pauses.released, number, memory_order_release);
        watchdog_wait(self, &pauses.resumed, number);
    }
    return true;
}

static void end(void)
{
    pauses.is_serving = 0;
    pauses.ended = true;
    request(cpus_self());
}

const struct harness pause_harness = {begin, end, serve};
