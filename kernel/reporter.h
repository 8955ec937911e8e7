/*
 * Who may print. The boot CPU does, until some CPU claims the report to end the boot: exactly one
 * claim succeeds, and every other CPU parks when it next looks.
 */
#pragma once

#include "kernel/cpu/percpu.h"

extern struct reporter {
    CACHE_ALIGNED struct percpu *_Atomic claimant;
} reporter;

static inline bool reporter_is_claimed(void)
{
    return atomic_load_explicit(&reporter.claimant, memory_order_relaxed);
}

/* Returns on the first CPU to ask, as often as it asks. Any other parks. */
void reporter_claim(void);
/* From a claimant that has hung. */
void reporter_take_over(void);

/* `hook` runs before each piece of output, until the report is claimed. */
void reporter_before_output(void (*hook)(void));

/* Around each piece of output. False if a piece was cut short, so that a line may be open. */
bool reporter_enter(void);
void reporter_leave(void);

/* A bare spin, which is safe beside a loading sibling; it halts once the log is finished. */
_Noreturn void reporter_park(void);
/* From now on every parked CPU calls `work`, again and again. */
void reporter_have_parked_run(void (*work)(void));
void reporter_release_parked(void);
bool reporter_has_finished(void);
