/* The state that every CPU has from its first instruction of C, and that a trap can reach. */
#pragma once

#include <stdatomic.h>

#include "kernel/cpu/hardware.h"

/* Two cache lines, since Intel's prefetcher fetches them in pairs. */
#define CACHE_ALIGNED _Alignas(128)

struct percpu {
    void *self;
    uint32_t apic_id;
    atomic_uint heartbeats;
    /* The name of what this CPU is doing, for the report of a hang or trap. */
    const char *_Atomic phase;
    /* Set around work that is the likely cause, should the machine hang or take a machine check. */
    atomic_bool in_risky_work;
    atomic_bool trapped;
    atomic_bool parked;
    /* Run once by the next NMI, which is then not stray. */
    void (*_Atomic nmi_work)(void);
    /* While it is set, an instruction that faults is no error, and the CPU resumes there. */
    const char *volatile after_fault;
};

static inline void percpu_install(struct percpu *percpu)
{
    percpu->self = percpu;
    hardware_set_percpu(&percpu->self);
}

static inline struct percpu *percpu_self(void)
{
    return hardware_percpu();
}

static inline void percpu_set_phase(struct percpu *percpu, const char *phase)
{
    atomic_store_explicit(&percpu->phase, phase, memory_order_relaxed);
}

/* Long work calls this now and then, so that it is not taken for a hang. */
static inline void percpu_heartbeat(struct percpu *percpu)
{
    unsigned count = atomic_load_explicit(&percpu->heartbeats, memory_order_relaxed);
    atomic_store_explicit(&percpu->heartbeats, count + 1, memory_order_relaxed);
}
