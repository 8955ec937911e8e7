/* The core that is measured, and jobs for its threads. */
#pragma once

#include "smp/cpus.h"

#define CORE_NO_SMT "no core has two threads: SMT is off or absent"

enum {
    THREAD_LEAD,
    THREAD_SIBLING,
    THREAD_LIMIT,
};

struct core {
    struct cpu *threads[THREAD_LIMIT];
    unsigned thread_count;
};

/*
 * A core with two threads if there is one, and if possible not the boot CPU's, which takes
 * firmware's interrupts and has to watch for hangs. The lead is an AP unless there is none.
 */
struct core core_choose(void);

typedef void (*core_work)(unsigned thread, void *context);

/* From the boot CPU: runs `work` on the first `thread_count` threads at once, and waits. */
void core_run(const struct core *core, unsigned thread_count, enum phase phase, core_work work,
              void *context);
