/* The state that every CPU has from its first instruction of C, and that a trap can reach. */
#pragma once

#include <stdatomic.h>

#include "kernel/cpu/hardware.h"
#include "kernel/cpu/phase.h"

/* Two cache lines, since Intel's prefetcher fetches them in pairs. */
#define OWN_LINE _Alignas(128)

struct local {
    void *self;
    uint32_t apic_id;
    atomic_uint phase;
    atomic_uint beats;
    atomic_bool trapped;
    atomic_bool parked;
    /* Run once by the next NMI, which is then not stray. */
    void (*_Atomic nmi_work)(void);
};

static inline void local_adopt(struct local *local)
{
    local->self = local;
    hardware_set_local(&local->self);
}

static inline struct local *local_self(void)
{
    return hardware_local();
}

static inline void local_enter(struct local *local, enum phase phase)
{
    atomic_store_explicit(&local->phase, phase, memory_order_relaxed);
}

/* Long work calls this now and then, so that it is not taken for a hang. */
static inline void local_beat(struct local *local)
{
    unsigned beats = atomic_load_explicit(&local->beats, memory_order_relaxed);
    atomic_store_explicit(&local->beats, beats + 1, memory_order_relaxed);
}
