/*
 * The engine: stops every CPU, lets each do its part in the strategy's order, and stamps each
 * phase. It knows nothing of microcode, so a run with no job measures the engine itself.
 */
#pragma once

#include "smp/strategy.h"

/* One CPU's share of a job. */
struct task {
    void *part; /* for the job's functions */
    bool may_write;
};

/* Each function runs on the CPU that it concerns. Only `prepare` runs outside the window. */
struct job {
    void *context;
    struct task (*prepare)(struct cpu *self, void *context);
    /* On the turn of a CPU that may write, unless the run has been stopped: whether it will. */
    bool (*wants_write)(void *part);
    void (*write)(void *part);
    /* Always. False stops further writes on every CPU. */
    bool (*read_back)(void *part);
    bool flush; /* caches, before each write */
};

struct rendezvous_result {
    uint64_t ticks; /* on the boot CPU, from the order to seeing the last CPU check out */
    bool smis_counted;
    uint32_t smis; /* on the CPU that saw most */
};

/* When a CPU entered and left each phase, by its own TSC; both are 0 if it did not do both. */
struct timeline {
    uint64_t entered[WINDOW_PHASES];
    uint64_t left[WINDOW_PHASES];
    bool did_its_part;
};

/* Once, when every CPU is online. */
void rendezvous_create(void);

/* `job` may be NULL. Does not return if a CPU hangs: see finish_owe. */
struct rendezvous_result rendezvous_run(const struct strategy *strategy, const struct job *job,
                                        bool in_nmi);

/* Of the latest run, even while that is stuck. */
struct timeline rendezvous_timeline(const struct cpu *cpu);
