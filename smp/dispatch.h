/* Work for APs, which sleep in between. Only the boot CPU gives orders. */
#pragma once

#include "smp/cpus.h"

/* Wakes one idle AP. A hang is reported under `phase`, until the work enters another. */
void dispatch_start(struct cpu *cpu, const char *phase, cpu_work work, void *context);
void dispatch_finish(struct cpu *cpu);

/* Runs `work` on these CPUs at once, which may include the boot CPU, and waits for all. */
void dispatch_to(struct cpu *const *chosen, size_t count, const char *phase, cpu_work work,
                 void *context);
void dispatch_all(const char *phase, cpu_work work, void *context);

/* Has up to two idle APs watch the boot CPU until its next order. See watchdog_stand_sentry. */
void dispatch_post_sentries(void);

/* An AP's life once it is online. */
_Noreturn void dispatch_serve(struct cpu *self);
