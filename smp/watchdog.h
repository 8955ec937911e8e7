/*
 * Waiting for another CPU, with no silent hang. A wait expires only when no CPU at all has made
 * progress for the time-out; one CPU then names those that were working, and ends the boot.
 */
#pragma once

#include "smp/cpus.h"

enum {
    WATCHDOG_SPINS_PER_CHECK = 512,
};

void watchdog_start(uint32_t timeout_ms);
void watchdog_set_timeout_ms(uint32_t timeout_ms);
uint32_t watchdog_timeout_ms(void);

static inline bool watchdog_has_reached(const atomic_uint *signal, unsigned value)
{
    return atomic_load_explicit(signal, memory_order_acquire) >= value;
}

/* Polls `signal` for a moment. True once it is at least `value`. */
static inline bool watchdog_spin(const atomic_uint *signal, unsigned value)
{
    for (unsigned spins = WATCHDOG_SPINS_PER_CHECK; spins; spins--) {
        hardware_relax();
        if (watchdog_has_reached(signal, value))
            return true;
    }
    return false;
}

/* The part of watchdog_wait that looks at the clock and at other CPUs. */
void watchdog_wait_slowly(struct cpu *self, const atomic_uint *signal, unsigned value);

/* Between these two, the CPU counts as hung only if `signal` has reached `value`. */
static inline void watchdog_begin_wait(struct cpu *self, const atomic_uint *signal, unsigned value)
{
    atomic_store_explicit(&self->awaited_value, value, memory_order_relaxed);
    atomic_store_explicit(&self->awaited, signal, memory_order_release);
}

static inline void watchdog_end_wait(struct cpu *self)
{
    atomic_store_explicit(&self->awaited, NULL, memory_order_relaxed);
}

/* Returns once `signal`, which only grows meanwhile, is at least `value`. */
static inline void watchdog_wait(struct cpu *self, const atomic_uint *signal, unsigned value)
{
    if (watchdog_has_reached(signal, value))
        return;
    watchdog_begin_wait(self, signal, value);
    if (__builtin_expect(!watchdog_spin(signal, value), 0))
        watchdog_wait_slowly(self, signal, value);
    watchdog_end_wait(self);
}

/*
 * An AP's work while the boot CPU prints and no other CPU waits for it. If output stops, a sentry
 * reports the hang. If the console or the screen is the cause, that sentry hangs in turn, and the
 * last resort does what `then=` says without a word.
 */
void watchdog_stand_sentry(struct cpu *self, const atomic_uint *dismissed, bool is_last_resort);

/* Ends the boot as a time-out does, for a CPU that knows that it is itself stuck. */
_Noreturn void watchdog_expire(void);
