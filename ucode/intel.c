/*
 * Loading an update on Intel (SDM volume 3, "Microcode Update Facilities"). One thread of each core
 * writes, while its sibling only spins:
 *
 *   1. WRMSR 0x79, with the linear address of the update's data.
 *   2. RDMSR 0x7C, where it exists, for a failure that the revision would not show.
 *   3. On every thread, read the revision: WRMSR 0x8B with 0, CPUID leaf 1, RDMSR 0x8B.
 *
 * staging.c has the optional transfer that newer parts allow ahead of this.
 */
#include "kernel/cpu/x86.h"
#include "ucode/vendor.h"

#define HEADER_SIZE 48

#define STATUS_PARTIAL BIT(0)
#define STATUS_NOT_AUTHENTIC BIT(1)

#define CAPABILITY_MCU_CONTROL BIT(9)
#define CAPABILITY_MCU_ENUMERATION BIT(16)
#define CONTROL_LOADS_DISABLED BIT(1)
#define ENUMERATION_UNIFORM BIT(0)
#define ENUMERATION_NEEDS_SETUP BIT(1)
#define ENUMERATION_SETUP_DONE BIT(2)
#define ENUMERATION_ROLLBACK BIT(3)
#define ENUMERATION_STAGING BIT(4)

/* WRMSR 0x79. The operand points past the header, and must be 16-byte aligned. */
static bool write_update(const void *update)
{
    return hardware_msr_write(MSR_UCODE_WRITE, (uintptr_t)update + HEADER_SIZE);
}

static const char *read_status(const struct bytes *update, const struct survey *survey)
{
    (void)update;
    if (!survey->has_enumeration)
        return NULL;
    uint64_t status = hardware_msr_value(MSR_MCU_STATUS);
    if (status & STATUS_PARTIAL)
        return "MSR 0x7c says that the update is partial";
    if (status & STATUS_NOT_AUTHENTIC)
        return "MSR 0x7c says that a component failed authentication";
    return NULL;
}

/* CPUID leaf 1 deposits the revision in the upper half of the MSR. */
static bool read_revision(uint32_t *revision)
{
    if (!hardware_msr_write(MSR_UCODE_REVISION, 0))
        return false;
    hardware_cpuid(LEAF_FEATURES, 0);
    uint64_t value;
    bool is_valid = hardware_msr_read(MSR_UCODE_REVISION, &value);
    *revision = (uint32_t)(value >> 32);
    return is_valid;
}

uint32_t intel_platform_id(void)
{
    bool is_intel = processor_vendor() == VENDOR_INTEL;
    return is_intel ? bit_field(hardware_msr_value(MSR_PLATFORM_ID), 52, 50) : 0;
}

/* What one write updates, by bits 15:8 of MSR 0x7B. */
static const struct {
    uint8_t code;
    const char *name;
} scopes[LEVEL_COUNT] = {
    [LEVEL_CORE] = {0x02, "core"},       [LEVEL_MODULE] = {0x03, "module"},
    [LEVEL_TILE] = {0x04, "tile"},       [LEVEL_DIE] = {0x05, "die"},
    [LEVEL_PACKAGE] = {0x80, "package"}, [LEVEL_SYSTEM] = {0xC0, "platform"},
};

const char *intel_scope_name(enum topology_level scope)
{
    return scopes[scope].name;
}

static void survey_scope(struct survey *survey, uint64_t enumeration)
{
    survey->write_scope = LEVEL_CORE;
    survey->scope_unknown = enumeration & ENUMERATION_UNIFORM;
    for (enum topology_level level = 0; survey->scope_unknown && level < LEVEL_COUNT; level++) {
        if (bit_field(enumeration, 15, 8) == scopes[level].code) {
            survey->write_scope = level;
            survey->scope_unknown = false;
        }
    }
}

static void survey_controls(struct survey *survey)
{
    survey->cpu.platform = intel_platform_id();

    uint64_t capabilities = survey->features.words[FEATURES_ARCH_CAPABILITIES];
    survey->loads_locked = capabilities & CAPABILITY_MCU_CONTROL &&
                           hardware_msr_value(MSR_MCU_CONTROL) & CONTROL_LOADS_DISABLED;

    uint64_t enumeration = 0;
    survey->has_enumeration = capabilities & CAPABILITY_MCU_ENUMERATION &&
                              hardware_msr_read(MSR_MCU_ENUMERATION, &enumeration);
    survey->uniform_unconfigured =
        enumeration & ENUMERATION_NEEDS_SETUP && !(enumeration & ENUMERATION_SETUP_DONE);
    survey->can_stage = enumeration & ENUMERATION_STAGING;
    survey->can_roll_back = enumeration & ENUMERATION_ROLLBACK;
    survey_scope(survey, enumeration);
}

const struct vendor_ops intel_ops = {
    .load_msr = MSR_UCODE_WRITE,
    .survey = survey_controls,
    .read_revision = read_revision,
    .write = write_update,
    .after_write = read_status,
};
