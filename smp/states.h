/* What the APs are doing when the order to stop comes: `state=`. */
#pragma once

#include "smp/stamps.h"

enum state {
    STATE_SPIN,
    STATE_IDLE,
    STATE_GUEST,
};

static const char *const state_names[] = {"spin", "idle", "guest", NULL};

/* The hooks of a state in which an AP needs an IPI to see the order. Each runs on that AP. */
struct ap_state {
    const char *phase; /* under which an AP is named if it never comes */
    /* Before the window. */
    void (*enter)(struct cpu *self);
    /* Returns after an interrupt, which it has acknowledged, or for no reason. */
    void (*wait)(struct cpu *self);
    /* As soon as the AP has checked out. May be NULL. */
    void (*resume)(struct cpu *self);
    /* Once every AP has resumed, with the array of stamps. May be NULL. */
    cpu_work leave;
};

/* Once, on the boot CPU, before a state is used. Logs an error if some CPU cannot be in it. */
void states_prepare(enum state state);

/* NULL for `spin`, in which the APs poll. */
const struct ap_state *states_hooks(enum state state);

/* How the first AP sleeps, such as "hlt" or "mwait-0x20". */
const char *states_sleep_name(void);

/* Keeps every CPU busy for a moment, so that a core whose clock varies has left its idle rate. */
void states_warm_up(void);
