/* Stopping a busy thread by IPI and letting it go again, which needs no guest. */
#pragma once

#include "smp/cpus.h"

/* `target` is an AP. It then calls pause_serve, which returns after pause_end. */
void pause_begin(const struct cpu *target);
void pause_serve(void);

/* The rest are for one other CPU, in this order. */
void pause_await_target(void);
/* Returns once the target has stopped and is running again. Always true. */
bool pause_and_resume(void);
void pause_end(void);
