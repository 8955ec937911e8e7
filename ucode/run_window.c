#include "ucode/run_window.h"

#include "kernel/console.h"
#include "kernel/log.h"
#include "kernel/screen.h"
#include "smp/dirty_cache.h"

#define MSR_LOAD_STATUS 0x7C
/* A partial update, or a component that failed authentication. */
#define STATUS_FAILURES (BIT(0) | BIT(1))

static void dirty_caches(struct cpu *self, void *context)
{
    (void)context;
    dirty_cache_fill(self);
}

static void note_fault(struct part *part, enum phase phase)
{
    if (!part->faulted)
        part->fault_phase = phase;
    part->faulted = true;
}

static bool wants_write(struct cpu *self, void *context)
{
    const struct run *run = context;
    struct part *part = &run->parts[self->index];
    if (!part->is_writer)
        return false;
    /* One write can update many cores, on some parts without their saying so. */
    if (part->checks_first) {
        uint32_t now;
        if (!run->sequence->read_revision(&now)) {
            note_fault(part, PHASE_WAIT);
            return false;
        }
        if (now != part->before)
            return false;
    }
    atomic_store_explicit(&part->wrote, true, memory_order_relaxed);
    return true;
}

static void write_update(struct cpu *self, void *context)
{
    const struct run *run = context;
    struct part *part = &run->parts[self->index];
    if (!hardware_msr_write(run->sequence->load_msr, part->msr_value)) {
        part->write_faulted = true;
        note_fault(part, self->local.phase);
    }
}

static void check_write(const struct run *run, const struct cpu *self, struct part *part)
{
    const struct survey *survey = &run->surveys[self->index];
    if (run->sequence->after_write)
        run->sequence->after_write(part->copy, survey->cpu.signature);
    if (survey->has_enumeration) {
        hardware_msr_read(MSR_LOAD_STATUS, &part->status);
        part->status &= STATUS_FAILURES;
    }
}

static bool read_back(struct cpu *self, void *context)
{
    const struct run *run = context;
    struct part *part = &run->parts[self->index];
    if (atomic_load_explicit(&part->wrote, memory_order_relaxed))
        check_write(run, self, part);
    part->was_read = run->sequence->read_revision(&part->after);
    if (!part->was_read)
        note_fault(part, PHASE_SIBLINGS);

    if (part->faulted || part->status)
        return false;
    if (part->after == part->update->revision)
        return true;
    /* A write that changed nothing did no harm, so other cores are tried, unless this one leads. */
    return part->after == part->before && !(run->strategy.lead && self == cpus.boot && part->wrote);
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
    bool dirty = timed_load && run->options->dirty_cache;
    bool in_nmi = !run->is_baseline && run->options->nmi;
    const struct job job = {
        .context = run,
        .prepare = dirty ? dirty_caches : NULL,
        .wants_write = wants_write,
        .write = write_update,
        .read_back = read_back,
        .flush = run->options->flush,
    };
    if (dirty)
        dirty_cache_prepare();
    announce(run);

    if (timed_load) {
        run->floor = rendezvous_run(&run->strategy, NULL, in_nmi).ticks;
        run->has_floor = true;
    }
    run->opened = true;
    run->window = rendezvous_run(&run->strategy, run->mode == MODE_EMPTY ? NULL : &job, in_nmi);
}
