#include "l1tf/core.h"

#include "smp/dispatch.h"
#include "smp/watch.h"

struct job {
    const struct core *core;
    core_work work;
    void *context;
    atomic_uint boot_cpu_done;
};

struct core core_choose(void)
{
    struct core core = {{cpus.by_place[cpus.threads > 1]}, 1};
    for (size_t position = 1; position < cpus.threads; position++) {
        if (cpus_begins(position, LEVEL_CORE))
            continue;
        core = (struct core){{cpus.by_place[position], cpus.by_place[position - 1]}, 2};
        if (!cpus_share(cpus.by_place[position], cpus.boot, LEVEL_CORE))
            break;
    }
    return core;
}

static void work_and_watch(struct cpu *self, void *context)
{
    struct job *job = context;
    job->work(self == job->core->threads[THREAD_LEAD] ? THREAD_LEAD : THREAD_SIBLING, job->context);
    watch_until(self, &job->boot_cpu_done, 1);
}

void core_run(const struct core *core, unsigned thread_count, enum phase phase, core_work work,
              void *context)
{
    /* If the boot CPU takes part, it is the last thread. */
    bool takes_part = core->threads[thread_count - 1] == cpus.boot;
    unsigned ap_count = thread_count - takes_part;
    struct job job = {core, work, context, !takes_part};

    local_enter(&cpus.boot->local, phase);
    for (unsigned thread = 0; thread < ap_count; thread++)
        dispatch_start(core->threads[thread], phase, work_and_watch, &job);
    if (takes_part) {
        work(ap_count, context);
        job.boot_cpu_done = 1;
    }
    for (unsigned thread = 0; thread < ap_count; thread++)
        dispatch_finish(core->threads[thread]);
    local_enter(&cpus.boot->local, PHASE_REPORT);
}
