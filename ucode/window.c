/* Makes a plan into a job for the rendezvous engine, and records what each CPU did and read back.
 */
#include "ucode/window.h"
#include "kernel/drivers/console.h"
#include "kernel/drivers/screen.h"
#include "kernel/log.h"
#include "smp/dirty_cache.h"
#include "smp/rendezvous.h"
#include "ucode/staging.h"

/* Each CPU copies what it needs as it prepares, so that it shares no cache line in the window. */
struct load_task {
    CACHE_ALIGNED struct bytes update;
    struct vendor_ops ops;
    const struct survey *survey;
    struct cpu_result *result;
    uint32_t before, target;
    bool checks_first;
    bool leads; /* if its write is ignored, no other core tries */
};

struct context {
    const struct plan *plan;
    struct window *window;
};

static struct load_task *tasks;

static struct task prepare(struct cpu *self, void *data)
{
    const struct context *context = data;
    const struct plan *plan = context->plan;
    const struct cpu_plan *planned = &plan->cpus[self->index];
    if (plan->run.dirty_cache)
        dirty_cache_fill(self);
    struct load_task *task = &tasks[self->index];
    *task = (struct load_task){
        .update = planned->copy,
        .ops = *plan->ops,
        .survey = &plan->surveys[self->index],
        .result = &context->window->cpus[self->index],
        .before = planned->before,
        .target = planned->update->revision,
        .checks_first = planned->checks_first,
        .leads = plan->strategy.lead && self == cpus.boot,
    };
    /* The first write to this line must not be the one in the window. */
    task->result->wrote = false;
    return (struct task){task, planned->is_writer ? planned->copy.data : NULL};
}

static __attribute__((noinline, cold)) bool note_fault(struct cpu_result *result)
{
    if (!result->fault_phase)
        result->fault_phase = percpu_self()->phase;
    return false;
}

static bool begin_write(struct load_task *task)
{
    atomic_store_explicit(&task->result->wrote, true, memory_order_relaxed);
    return true;
}

/* One write can update many cores, on some parts without their saying so. */
static __attribute__((noinline)) bool begin_write_if_unchanged(struct load_task *task)
{
    uint32_t now;
    if (!task->ops.read_revision(&now))
        return note_fault(task->result);
    return now == task->before && begin_write(task);
}

static bool wants_write(void *data)
{
    struct load_task *task = data;
    return task->checks_first ? begin_write_if_unchanged(task) : begin_write(task);
}

static void write_failed(void *data)
{
    struct load_task *task = data;
    task->result->write_faulted = true;
    note_fault(task->result);
}

static bool read_back(void *data)
{
    struct load_task *task = data;
    struct cpu_result *result = task->result;
    if (atomic_load_explicit(&result->wrote, memory_order_relaxed))
        result->status_failure = task->ops.after_write(&task->update, task->survey);
    result->was_read = task->ops.read_revision(&result->after);
    if (!result->was_read)
        return note_fault(result);
    if (result->fault_phase || result->status_failure)
        return false;
    /* A write that changed nothing did no harm, so other cores are tried, unless this one leads. */
    return result->after == task->target ||
           (result->after == task->before && !(task->leads && result->wrote));
}

/* If the machine dies in the window, this is the last that its user sees. */
static void announce(const struct plan *plan)
{
    const struct run *run = &plan->run;
    const char *mode = mode_names[run->mode];
    char line[64];
    log_open("start");
    if (run->is_baseline) {
        log_keys("baseline=0x%x", run->request.revision);
        text_format(line, sizeof(line), "Loading the baseline.");
    } else {
        log_keys("run=%u mode=%s", run->number, mode);
        text_format(line, sizeof(line), "Run %u (%s): stopping every CPU.", run->number, mode);
    }
    if (!plan->surveys[cpus.boot->index].revision_faults)
        log_keys("before=0x%x", plan->cpus[cpus.boot->index].before);
    log_close();
    screen_announce(line);
    console_drain();
}

void window_clear(struct window *window)
{
    *window = (struct window){.stamps = window->stamps, .cpus = window->cpus};
    stamps_clear(window->stamps);
    for (size_t i = 0; i < cpus.count; i++)
        window->cpus[i] = (struct cpu_result){0};
}

void window_run(const struct plan *plan, struct window *window)
{
    static struct stamps *floor_stamps;
    if (!tasks) {
        tasks = cpus_allocate(sizeof(*tasks));
        floor_stamps = cpus_allocate(sizeof(*floor_stamps));
    }
    const struct run *run = &plan->run;
    struct context context = {plan, window};
    const struct job job = {
        .context = &context,
        .prepare = prepare,
        .wants_write = wants_write,
        .write = plan->ops->write,
        .write_failed = write_failed,
        .read_back = read_back,
        .flush = run->flush,
    };
    struct rendezvous rendezvous = {plan->strategy, .state = run->state, .in_nmi = run->nmi};

    if (run->stage)
        window->staged = staging_run(plan);
    if (run->dirty_cache)
        dirty_cache_prepare();
    announce(plan);
    if (run->state != STATE_IDLE && !run->is_baseline)
        states_warm_up();
    if (mode_loads(run->mode)) {
        /* The floor is the same rendezvous with no job. */
        if (!run->is_baseline)
            window->floor = rendezvous_run(&rendezvous, floor_stamps);
        rendezvous.job = &job;
    }
    window->opened = true;
    window->ticks = rendezvous_run(&rendezvous, window->stamps);
}
