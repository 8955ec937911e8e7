/* Opens a guest on each thread of the measured core, and checks its preemption timer. */
#include "costs/l1tf/bench.h"

#include "costs/working_set.h"
#include "kernel/cpu/clock.h"
#include "smp/guests.h"
#include "smp/watchdog.h"

enum {
    US_PER_SECOND = 1000000,
    PROBE_US = 1000,
    PROBES = 3,
    /* Many milliseconds on any CPU, so that a timer that never fires ends the probe too. */
    PROBE_STEPS = 1 << 24,
    /* A measured rate is a little low, by the time of an entry and an exit. */
    TOLERANCE_PARTS = 4,
    WATCHDOGS_PER_TIMEOUT = 4,
};

struct bench bench;

uint32_t bench_timer_count(uint64_t microseconds)
{
    uint64_t count = smaller(microseconds, US_PER_SECOND) * bench.timer_hz / US_PER_SECOND;
    return bench.timer_hz ? (uint32_t)smaller(larger(count, 2), UINT32_MAX) : UINT32_MAX;
}

uint32_t bench_watchdog_count(void)
{
    return bench_timer_count(watchdog_timeout_ms() * UINT64_C(1000) / WATCHDOGS_PER_TIMEOUT);
}

/* The ticks until the timer fired; UINT64_MAX if it did not. */
static uint64_t probe_timer(struct guest *guest, uint32_t count)
{
    _Atomic uint64_t progress;
    struct guest_state state = guest_working(working_set_ring(0), &progress, PROBE_STEPS);
    state.timer = count;
    uint64_t start = hardware_tsc();
    enum guest_exit exit;
    do
        exit = guest_enter(guest, &state);
    while (exit == GUEST_INTERRUPTED &&
           !clock_has_passed(start + clock_ticks_in_us(US_PER_SECOND)));
    percpu_heartbeat(percpu_self());
    return exit == GUEST_TIMER ? larger(hardware_tsc() - start, 1) : UINT64_MAX;
}

/* Errata have the timer of Nehalem and Westmere count at another rate than the stated one. */
static void measure_timer(unsigned thread, void *context)
{
    (void)context;
    struct guest *guest = &bench.threads[thread].guest;
    uint64_t tsc_hz = clock_ticks_in_us(US_PER_SECOND);
    uint64_t stated = tsc_hz >> guest->support.timer_shift;
    bench.timer_hz = stated;
    uint32_t count = bench_timer_count(PROBE_US);
    uint64_t ticks = UINT64_MAX;
    for (unsigned i = 0; i < PROBES; i++)
        ticks = smaller(ticks, probe_timer(guest, count));

    uint64_t measured = count * tsc_hz / ticks;
    if (larger(measured, stated) - smaller(measured, stated) > stated / TOLERANCE_PARTS)
        bench.timer_hz = measured;
}

static void open_thread(unsigned index, void *context)
{
    (void)context;
    struct bench_thread *thread = &bench.threads[index];
    if (index == THREAD_LEAD)
        bench.controls = controls_read();
    thread->unavailable = guests_open(&thread->guest);
    if (thread->unavailable)
        return;
    counters_open(&thread->counters);
    if (index == THREAD_LEAD)
        bench.flushes_by_msr = bench.controls.flush_msr && controls_flush_by_msr();
}

static void close_thread(unsigned index, void *context)
{
    (void)context;
    counters_close(&bench.threads[index].counters);
    guest_close(&bench.threads[index].guest);
}

const char *bench_open(void)
{
    working_set_create();
    bench = (struct bench){.core = core_choose()};
    guests_create();
    core_run(&bench.core, bench.core.thread_count, "guest", open_thread, NULL);
    for (unsigned i = 0; i < bench.core.thread_count; i++) {
        if (bench.threads[i].unavailable) {
            bench_close();
            return bench.threads[i].unavailable;
        }
    }
    if (bench.threads[THREAD_LEAD].guest.support.has_timer)
        core_run(&bench.core, 1, "guest", measure_timer, NULL);
    return NULL;
}

void bench_close(void)
{
    core_run(&bench.core, bench.core.thread_count, "guest", close_thread, NULL);
}
