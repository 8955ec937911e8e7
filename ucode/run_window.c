#include "ucode/run_window.h"

#include "kernel/cpu/x86.h"
#include "kernel/drivers/console.h"
#include "kernel/drivers/screen.h"
#include "kernel/log.h"
#include "smp/dirty_cache.h"

/* A partial update, or a component that failed authentication. */
#define STATUS_FAILURES (BIT(0) | BIT(1))

static bool dirties_caches(const struct run *run)
{
    return run->options->dirty_cache && !run->is_baseline;
}

static struct task prepare(struct cpu *self, void *context)
{
    const struct run *run = context;
    struct part *part = &run->parts[self->index];
    part->sequence = *run->sequence;
    part->survey = &run->surveys[self->index];
    part->target = part->update->revision;
    part->is_canary = run->strategy.lead && self == cpus.boot;
    if (dirties_caches(run))
        dirty_cache_fill(self);
    return (struct task){part, part->is_writer};
}

static void note_fault(struct part *part)
{
    if (!part->faulted)
        part->fault_phase = percpu_self()->phase;
    part->faulted = true;
}

static bool wants_write(void *context)
{
    struct part *part = context;
    /* One write can update many cores, on some parts without their saying so. */
    if (part->checks_first) {
        struct revision now = part->sequence.read_revision();
        if (!now.is_valid)
            note_fault(part);
        if (!now.is_valid || now.number != part->before)
            return false;
    }
    atomic_store_explicit(&part->wrote, true, memory_order_relaxed);
    return true;
}

static void write_update(void *context)
{
    struct part *part = context;
    if (!hardware_msr_write(part->sequence.load_msr, part->msr_value)) {
        part->write_faulted = true;
        note_fault(part);
    }
}

static void check_write(struct part *part)
{
    if (part->sequence.after_write)
        part->sequence.after_write(part->copy, part->survey->cpu.signature);
    if (part->survey->has_enumeration) {
        hardware_msr_read(MSR_MCU_STATUS, &part->status);
        part->status &= STATUS_FAILURES;
    }
}

static bool read_back(void *context)
{
    struct part *part = context;
    if (atomic_load_explicit(&part->wrote, memory_order_relaxed))
        check_write(part);
    part->after = part->sequence.read_revision();
    if (!part->after.is_valid)
        note_fault(part);
    if (part->faulted || part->status)
        return false;
    /* A write that changed nothing did no harm, so other cores are tried, unless this one leads. */
    return part->after.number == part->target ||
           (part->after.number == part->before && !(part->is_canary && part->wrote));
}

/* If the machine dies in the window, this is the last that its user sees. */
static void announce(const struct run *run)
{
    const char *mode = options_mode_name(run->mode);
    char line[64];
    if (run->is_baseline) {
        log_record("start", "baseline=0x%x", run->request.revision);
        text_format(line, sizeof(line), "Loading the baseline.");
    } else {
        log_record("start", "run=%u mode=%s", run->number, mode);
        text_format(line, sizeof(line), "Run %u (%s): stopping every CPU.", run->number, mode);
    }
    screen_announce(line);
    console_drain();
}

void run_window(struct run *run)
{
    bool timed_load = run->mode != MODE_EMPTY && !run->is_baseline;
    bool in_nmi = !run->is_baseline && run->options->nmi;
    const struct job job = {
        .context = run,
        .prepare = prepare,
        .wants_write = wants_write,
        .write = write_update,
        .read_back = read_back,
        .flush = run->options->flush,
    };
    if (timed_load && dirties_caches(run))
        dirty_cache_prepare();
    announce(run);

    if (timed_load)
        run->floor = rendezvous_run(&run->strategy, NULL, in_nmi).ticks;
    run->opened = true;
    run->window = rendezvous_run(&run->strategy, run->mode == MODE_EMPTY ? NULL : &job, in_nmi);
}
