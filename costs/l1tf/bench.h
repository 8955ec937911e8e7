/* The measured core, made ready to run guests, and put back afterwards. */
#pragma once

#include "costs/controls.h"
#include "costs/core.h"
#include "costs/counters.h"
#include "kernel/guest/guest.h"

struct bench_thread {
    CACHE_ALIGNED struct guest guest;
    struct counters counters;
    const char *unavailable;
};

struct bench {
    struct core core;
    struct controls controls;
    struct bench_thread threads[THREAD_LIMIT];
    bool flushes_by_msr;
    uint64_t timer_hz;         /* of the preemption timer; 0 if there is none that works */
    uint64_t steps_per_second; /* one thread's pace, once it has been measured */
};

extern struct bench bench;

/* From the boot CPU. Gives why no guest can run, or NULL; `core` and `controls` are set anyway. */
const char *bench_open(void);
void bench_close(void);

/* The preemption timer's count for that time, within what it can hold. */
uint32_t bench_timer_count(uint64_t microseconds);
/* A count that no healthy trial reaches, and that ends a guest well within the time-out. */
uint32_t bench_watchdog_count(void);
