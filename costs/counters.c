/* Programs and reads Intel's general-purpose counters, sharing them with firmware. */
#include "costs/counters.h"

#include "costs/controls.h"
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/bytes.h"

#define SELECT_ALL_RINGS (BIT(16) | BIT(17))
#define SELECT_ENABLE BIT(22)
#define NO_COUNTERS "the CPU has no performance counters"

enum {
    FIRST_VERSION_WITH_GLOBAL_CONTROL = 2,
    /* Further ones are not at these addresses. */
    COUNTER_LIMIT = 8,
    /* Bits of EBX in the leaf, set for an event that is absent. */
    ABSENT_CYCLES = 0,
    ABSENT_INSTRUCTIONS = 1,
};

static const uint16_t event_codes[EVENT_COUNT] = {
    [EVENT_L1D_MISSES] = 0x0151, /* L1D.REPLACEMENT, which is not architectural */
    [EVENT_INSTRUCTIONS] = 0x00C0,
    [EVENT_CYCLES] = 0x003C,
};

/* The family 6 models that have L1D.REPLACEMENT: on two counters, and on at least four. */
static const uint8_t nehalem_models[] = {0x1A, 0x1E, 0x1F, 0x2E, 0x25, 0x2C, 0x2F};
static const uint8_t later_models[] = {
    0x2A, 0x2D, 0x3A, 0x3E,                         /* Sandy Bridge, Ivy Bridge */
    0x3C, 0x3F, 0x45, 0x46, 0x3D, 0x47, 0x4F, 0x56, /* Haswell, Broadwell */
    0x4E, 0x5E, 0x55, 0x8E, 0x9E, 0xA5, 0xA6, 0x66, /* Skylake to Cannon Lake */
    0x7D, 0x7E, 0x6A, 0x6C, 0x8C, 0x8D, 0xA7,       /* Ice Lake to Rocket Lake */
    0x8F, 0xCF, 0xAD, 0xAE,                         /* Sapphire to Granite Rapids */
    0x97, 0x9A, 0xB7, 0xBA, 0xBF, 0xAA, 0xAC,       /* Alder to Meteor Lake, performance cores */
};

/* How many of the lowest counters can count the event. */
static unsigned able_counters(enum event event, struct cpuid leaf)
{
    if (event != EVENT_L1D_MISSES) {
        unsigned bit = event == EVENT_CYCLES ? ABSENT_CYCLES : ABSENT_INSTRUCTIONS;
        return bit < bit_field(leaf.eax, 31, 24) && !(leaf.ebx & BIT(bit)) ? COUNTER_LIMIT : 0;
    }
    if (controls_model_is_among(nehalem_models, COUNT_OF(nehalem_models)))
        return 2;
    bool known = controls_model_is_among(later_models, COUNT_OF(later_models));
    return known && controls_read().core_type != CORE_EFFICIENCY ? 4 : 0;
}

/* By Intel's sharing rules a counter is in use if it has an event, even while it is disabled. */
static const char *take(struct counters *counters, enum event event, unsigned limit)
{
    for (unsigned counter = 0; counter < limit; counter++) {
        uint64_t select;
        if (!hardware_msr_read(MSR_PERFEVTSEL0 + counter, &select))
            return NO_COUNTERS;
        if (counters->taken & BIT(counter) || bit_field(select, 7, 0) || select & SELECT_ENABLE)
            continue;
        if (!hardware_msr_write(MSR_PERFEVTSEL0 + counter,
                                event_codes[event] | SELECT_ALL_RINGS | SELECT_ENABLE))
            return NO_COUNTERS;
        counters->taken |= BIT(counter);
        counters->counter[event] = counter;
        return NULL;
    }
    return "no performance counter is free; firmware may be using them";
}

static void enable_globally(struct counters *counters)
{
    uint64_t enabled;
    if (hardware_msr_read(MSR_PERF_GLOBAL_CTRL, &enabled) &&
        hardware_msr_write(MSR_PERF_GLOBAL_CTRL, enabled | counters->taken))
        counters->enabled_globally = counters->taken & ~enabled;
}

static void miss_all(struct counters *counters)
{
    for (enum event event = 0; event < EVENT_COUNT; event++)
        counters->missing[event] = NO_COUNTERS;
}

void counters_open(struct counters *counters)
{
    *counters = (struct counters){0};
    struct cpuid leaf = processor_leaf(LEAF_COUNTERS, 0);
    unsigned version = bit_field(leaf.eax, 7, 0);
    unsigned count = bit_field(leaf.eax, 15, 8);
    unsigned width = bit_field(leaf.eax, 23, 16);
    if (processor_vendor() != VENDOR_INTEL || !version || !count || !width) {
        miss_all(counters);
        return;
    }
    counters->mask = width < 64 ? BIT(width) - 1 : UINT64_MAX;
    for (enum event event = 0; event < EVENT_COUNT; event++) {
        unsigned able = able_counters(event, leaf);
        counters->missing[event] = able ? take(counters, event, (unsigned)smaller(able, count))
                                        : "no such event is known for this CPU";
    }
    if (counters->taken && version >= FIRST_VERSION_WITH_GLOBAL_CONTROL)
        enable_globally(counters);

    /* Emulators and hypervisors may announce counters that stand still. */
    struct counts start = counters_read(counters);
    if (!counters->missing[EVENT_INSTRUCTIONS] &&
        !counters_since(counters, start).of[EVENT_INSTRUCTIONS]) {
        counters_close(counters);
        miss_all(counters);
    }
}

void counters_close(struct counters *counters)
{
    uint64_t enabled;
    if (counters->enabled_globally && hardware_msr_read(MSR_PERF_GLOBAL_CTRL, &enabled))
        hardware_msr_write(MSR_PERF_GLOBAL_CTRL, enabled & ~counters->enabled_globally);
    for (unsigned counter = 0; counter < COUNTER_LIMIT; counter++) {
        if (counters->taken & BIT(counter))
            hardware_msr_write(MSR_PERFEVTSEL0 + counter, 0);
    }
    counters->taken = counters->enabled_globally = 0;
}

struct counts counters_read(const struct counters *counters)
{
    struct counts counts = {0};
    for (enum event event = 0; event < EVENT_COUNT; event++) {
        if (!counters->missing[event])
            hardware_msr_read(MSR_PMC0 + counters->counter[event], &counts.of[event]);
    }
    return counts;
}

struct counts counters_since(const struct counters *counters, struct counts start)
{
    struct counts counts = counters_read(counters);
    for (enum event event = 0; event < EVENT_COUNT; event++)
        counts.of[event] = (counts.of[event] - start.of[event]) & counters->mask;
    return counts;
}
