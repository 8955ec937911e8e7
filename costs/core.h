/* The core that a step measures: choosing it, running work on its threads, and reporting it. */
#pragma once

#include "costs/controls.h"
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
void core_run(const struct core *core, unsigned thread_count, const char *phase, core_work work,
              void *context);

/* Opens the step's part of the summary, and logs which core it measures. */
void core_report(unsigned step, const char *title, const struct core *core,
                 const struct controls *controls);

void core_report_skip(unsigned step, const char *name, const char *reason);
