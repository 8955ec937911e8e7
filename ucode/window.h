/* The second stage of a run: what happens while the CPUs are stopped. */
#pragma once

#include "smp/stamps.h"
#include "ucode/plan.h"

/* Written by that CPU alone. */
struct cpu_result {
    CACHE_ALIGNED atomic_bool wrote;
    bool was_read;
    uint32_t after;
    const char *status_failure; /* as the CPU reports it, or NULL */
    const char *fault_phase;    /* of the first #GP, or NULL */
    bool write_faulted;         /* rather than a read of the revision */
};

struct window {
    bool staged;
    uint64_t floor; /* 0 until it is measured */
    bool opened;
    uint64_t ticks; /* the freeze; 0 if the window never closed */
    /* Each has an entry for every CPU. */
    struct stamps *stamps;
    struct cpu_result *cpus;
};

void window_clear(struct window *window);
/* Stops every CPU and has the planned writes done. In an empty run, only stops them. */
void window_run(const struct plan *plan, struct window *window);
