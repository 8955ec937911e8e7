#include "ucode/survey.h"

#include "kernel/cpu/x86.h"
#include "kernel/log.h"
#include "kernel/summary.h"
#include "smp/dispatch.h"
#include "ucode/sequence.h"

#define CAPABILITY_LOAD_CONTROL BIT(9)
#define CAPABILITY_LOAD_ENUMERATION BIT(16)
#define CONTROL_LOADS_DISABLED BIT(1)
#define ENUMERATION_UNIFORM BIT(0)
#define ENUMERATION_NEEDS_SETUP BIT(1)
#define ENUMERATION_SETUP_DONE BIT(2)
#define ENUMERATION_ROLLBACK BIT(3)
#define ENUMERATION_STAGING BIT(4)

static const struct {
    uint8_t code;
    const char *name;
} scopes[LEVEL_COUNT] = {
    [LEVEL_CORE] = {0x02, "core"},       [LEVEL_MODULE] = {0x03, "module"},
    [LEVEL_TILE] = {0x04, "tile"},       [LEVEL_DIE] = {0x05, "die"},
    [LEVEL_PACKAGE] = {0x80, "package"}, [LEVEL_SYSTEM] = {0xC0, "platform"},
};

uint32_t survey_platform(enum vendor vendor)
{
    uint64_t value = 0;
    if (vendor == VENDOR_INTEL)
        hardware_msr_read(MSR_PLATFORM_ID, &value);
    return bit_field(value, 52, 50);
}

/* A scope that we do not know counts as a core, which costs writes but misses no CPU. */
static enum topology_level reach_of(uint64_t enumeration)
{
    for (enum topology_level level = 0; level < LEVEL_COUNT; level++) {
        if (enumeration & ENUMERATION_UNIFORM &&
            bit_field(enumeration, 15, 8) == scopes[level].code)
            return level;
    }
    return LEVEL_CORE;
}

static void read_intel_controls(struct survey *survey)
{
    uint64_t capabilities = survey->features.words[FEATURES_ARCH_CAPABILITIES];
    uint64_t control = 0;
    if (capabilities & CAPABILITY_LOAD_CONTROL)
        hardware_msr_read(MSR_MCU_CONTROL, &control);
    survey->loads_locked = control & CONTROL_LOADS_DISABLED;

    uint64_t enumeration = 0;
    survey->has_enumeration = capabilities & CAPABILITY_LOAD_ENUMERATION &&
                              hardware_msr_read(MSR_MCU_ENUMERATION, &enumeration);
    survey->uniform_unconfigured =
        enumeration & ENUMERATION_NEEDS_SETUP && !(enumeration & ENUMERATION_SETUP_DONE);
    survey->can_stage = enumeration & ENUMERATION_STAGING;
    survey->can_roll_back = enumeration & ENUMERATION_ROLLBACK;
    survey->reach = reach_of(enumeration);
}

static void survey_self(struct cpu *self, void *context)
{
    struct survey *survey = (struct survey *)context + self->index;
    enum vendor vendor = processor_vendor();
    survey->cpu.vendor = vendor;
    survey->cpu.signature = processor_leaf(LEAF_FEATURES, 0).eax;
    survey->cpu.platform = survey_platform(vendor);
    survey->cpu.cache_per_core = processor_cache_sizes().last_level / (cpus.cores / cpus.packages);
    struct revision running = sequence_for(vendor)->read_revision();
    survey->cpu.running = running.number;
    survey->revision_faults = !running.is_valid;
    features_read(&survey->features);
    if (vendor == VENDOR_INTEL)
        read_intel_controls(survey);
}

void survey_all(struct survey *surveys)
{
    dispatch_all(PHASE_SURVEY, survey_self, surveys);
}

void survey_log_uniform(const struct survey *boot)
{
    if (!boot->has_enumeration)
        return;
    size_t needed = cpus_count_of(boot->reach);
    log_record("uniform", "scope=%s needed=%zu staging=%s rollback=%s", scopes[boot->reach].name,
               needed, boot->can_stage ? "yes" : "no", boot->can_roll_back ? "yes" : "no");
    summary_add("Load scope: one write updates a %s; writes needed: %zu", scopes[boot->reach].name,
                needed);
}
