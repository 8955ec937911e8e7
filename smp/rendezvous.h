/*
 * The engine: stops every CPU, lets each do its part of a job in the strategy's order, and stamps
 * each phase. It knows nothing of microcode, so a run with no job measures the engine itself.
 */
#pragma once

#include "smp/states.h"
#include "smp/strategy.h"

/* One CPU's part of a job. */
struct task {
    void *data;          /* for the job's hooks */
    const void *payload; /* what it may write, or NULL */
};

/* Each hook runs on the CPU that it concerns. Only `prepare` runs outside the window. */
struct job {
    void *context;
    struct task (*prepare)(struct cpu *self, void *context);
    /* On the turn of a CPU that may write, unless the run has been stopped: whether it will. */
    bool (*wants_write)(void *data);
    bool (*write)(const void *payload);
    void (*write_failed)(void *data);
    /* On every CPU. False stops all further writes. */
    bool (*read_back)(void *data);
    bool flush; /* WBINVD before each write */
};

struct rendezvous {
    struct strategy strategy;
    const struct job *job; /* or NULL */
    enum state state;      /* after states_prepare */
    bool in_nmi;
};

/* Once, when every CPU is online. */
void rendezvous_create(void);

/*
 * Gives the freeze: the ticks from the order to the last check-out, on the boot CPU. Fills
 * `stamps`, which has an entry for each CPU. If a CPU hangs or traps, this does not return, and
 * `stamps` shows how far each got.
 */
uint64_t rendezvous_run(const struct rendezvous *rendezvous, struct stamps *stamps);
