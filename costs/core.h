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

/* On a hybrid, a core of another kind. False if none is online. */
bool core_choose_other_than(enum core_type type, struct core *core);

typedef void (*core_work)(unsigned thread, void *context);

/* From the boot CPU: runs `work` on the first `thread_count` threads at once, and waits. */
void core_run(const struct core *core, unsigned thread_count, const char *phase, core_work work,
              void *context);

/* From the boot CPU: runs `work` on one thread of every core, one after another. */
void core_visit_all(const char *phase, core_work work, void *context);

/* Opens the step's part of the summary, and logs which core it measures. */
void core_report(unsigned step, const char *title, const struct core *core,
                 const struct controls *controls);
void core_say_immunity(const struct controls *controls);

/* The record alone, and the record with a line in the summary. */
void core_log_skip(unsigned step, const char *name, const char *reason);
void core_report_skip(unsigned step, const char *name, const char *reason);
