/* The load itself, and the rules that hold around it. */
#include "kernel/reporter.h"
#include "tests/fake/state.h"

enum {
    REVISION_OFFSET = 4,
    INTEL_HEADER_SIZE = 48,
    INTEL_ALIGNMENT = 16,
};

void fake_require_quiet_core(const char *rule)
{
    if (fake_self->core->loader)
        fake_break(rule);
}

/* Once a CPU has claimed the report, the window will never close, and its times are void. */
void fake_require_closed_window(void)
{
    if (fake.cpus_in_window && !reporter_is_claimed())
        fake_break("output inside the window");
}

static bool holds(const uint8_t *start, struct bytes update)
{
    if (!bytes_hold((struct bytes){fake.ram, FAKE_RAM_SIZE}, (uintptr_t)start - (uintptr_t)fake.ram,
                    update.size))
        return false;
    return update.size && !__builtin_memcmp(start, update.data, update.size);
}

/* A real CPU checks a signature. This one knows the updates that the test has built. */
static struct bytes recognise(uint64_t address)
{
    if (!fake.machine.amd && address % INTEL_ALIGNMENT)
        fake_break("a misaligned update");
    const uint8_t *start = (const uint8_t *)(address - (fake.machine.amd ? 0 : INTEL_HEADER_SIZE));
    for (size_t i = 0; i < COUNT_OF(fake.updates); i++) {
        const struct fake_update *spec = &fake.machine.updates[i];
        if (!holds(start, fake.updates[i]))
            continue;
        if (spec->signature != fake_self->signature ||
            !(spec->platforms & BIT(fake_quirk_value(fake_self, QUIRK_PLATFORM, FAKE_PLATFORM))))
            fake_break("an update for another CPU");
        if (spec->revision < fake_self->core->revision)
            fake_break("a downgrade");
        return (struct bytes){start, fake.updates[i].size};
    }
    fake_break("bytes that are no update");
}

static void occupy_core(struct fake_core *core)
{
    fake_require_quiet_core("two siblings loading at once");
    for (unsigned i = 0; i < core->thread_count; i++) {
        if (core->threads[i].state == CPU_SLEEPS || core->threads[i].state == CPU_HALTED ||
            core->threads[i].is_waking)
            fake_break("HLT beside a loading sibling");
    }
    core->loader = fake_self;
}

static struct fake_load *record(struct bytes update)
{
    struct fake_cpu *self = fake_self;
    if (fake.trace->load_count == COUNT_OF(fake.trace->loads))
        fake_break("more loads than the trace holds");
    struct fake_load *load = &fake.trace->loads[fake.trace->load_count++];
    *load = (struct fake_load){
        .apic_id = self->apic_id,
        .package = self->package,
        .core = (uint32_t)(self->core - fake.cores),
        .revision = bytes_u32(update, REVISION_OFFSET),
        .start = fake.now,
        .flushed = self->flushed,
        .in_nmi = self->in_nmi,
        .staged = fake_is_staged(self->package, update),
        .dirty_bytes = load == fake.trace->loads ? fake_dirty_bytes(0, FAKE_RAM_SIZE) : 0,
    };
    self->last_load = load;
    self->last_update = update;
    return load;
}

static void apply(uint32_t revision)
{
    enum fake_reach reach = fake.machine.reach;
    for (struct fake_core *core = fake.cores; core < fake.cores + fake.core_count; core++) {
        if (core == fake_self->core || reach == REACH_PLATFORM ||
            (reach == REACH_PACKAGE && core->threads->package == fake_self->package)) {
            core->revision = revision;
            core->updated = true;
        }
    }
}

bool fake_load(uint64_t address)
{
    struct fake_cpu *self = fake_self;
    occupy_core(self->core);
    struct fake_load *load = record(recognise(address));
    /* An event at this call strikes in the middle of the load. */
    fake_act(0);
    fake_spend(fake_quirk_value(self, QUIRK_LOAD_TICKS, FAKE_LOAD_TICKS));
    fake_stir();

    if (!fake.machine.loads_locked && !fake_quirk(self, QUIRK_IGNORES_LOAD))
        apply(load->revision - (fake_quirk(self, QUIRK_REVISION_MINUS_ONE) != NULL));
    self->load_status = fake_quirk_value(self, QUIRK_LOAD_STATUS, 0);
    self->core->loader = NULL;
    load->end = fake.now;
    return true;
}

void hardware_flush_caches(void)
{
    fake_act(0);
    fake_spend(FAKE_FLUSH_TICKS);
    fake_self->flushed = true;
}

static bool share_a_page(const void *a, const void *b)
{
    return (uintptr_t)a / PAGE_SIZE == (uintptr_t)b / PAGE_SIZE;
}

void hardware_flush_page(const void *address)
{
    fake_act(0);
    struct bytes update = fake_self->last_update;
    if (update.size)
        fake_self->last_load->ends_flushed |=
            share_a_page(address, update.data) |
            (unsigned)share_a_page(address, update.data + update.size - 1) << 1;
}
