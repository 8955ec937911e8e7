/*
 * Waiting for another CPU, with no silent hang. A wait expires only when no CPU at all has made
 * progress for the time-out; one CPU then names those that were working, and ends the boot.
 */
#pragma once

#include "smp/cpus.h"

void watch_start(uint32_t timeout_ms);
uint32_t watch_timeout_ms(void);

/* Returns once `signal`, which only grows meanwhile, is at least `value`. */
void watch_until(struct cpu *self, const atomic_uint *signal, unsigned value);

/* Ends the boot as a time-out does, for a CPU that knows that it is itself stuck. */
_Noreturn void watch_give_up(void);
