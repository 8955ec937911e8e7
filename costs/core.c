#include "costs/core.h"

#include "smp/dispatch.h"

struct job {
    const struct core *core;
    core_work work;
    void *context;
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

static void run_as_thread(struct cpu *self, void *context)
{
    const struct job *job = context;
    job->work(self == job->core->threads[THREAD_LEAD] ? THREAD_LEAD : THREAD_SIBLING, job->context);
}

void core_run(const struct core *core, unsigned thread_count, enum phase phase, core_work work,
              void *context)
{
    dispatch_to(core->threads, thread_count, phase, run_as_thread,
                &(struct job){core, work, context});
}
