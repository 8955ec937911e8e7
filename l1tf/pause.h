/* Stopping a busy thread by IPI and letting it go again, which needs no guest. */
#pragma once

#include "smp/cpus.h"

/* `target` is an AP. It then calls pause_serve, which returns after pause_end. */
void pause_begin(const struct cpu *target);
void pause_serve(void);

/* On another CPU. Returns once the target has stopped and is running again. Always true. */
bool pause_and_resume(void);
void pause_end(void);
