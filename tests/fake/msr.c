/* An MSR that is not named here raises #GP. */
#include "tests/fake/state.h"

#define EFER 0xC0000080
#define AMD_LOAD 0xC0010020
#define AMD_DECODE_CONFIGURATION 0xC0011029
#define LOADS_DISABLED_AND_LOCKED 3
#define ENUMERATION_STAGING BIT(4)

enum {
    MSR_TICKS = 100,

    TSC = 0x10,
    PLATFORM_ID = 0x17,
    SMI_COUNT = 0x34,
    TSC_ADJUST = 0x3B,
    INTEL_LOAD = 0x79,
    LOAD_ENUMERATION = 0x7B,
    LOAD_STATUS = 0x7C,
    REVISION = 0x8B,
    CAPABILITIES = 0x10A,
    STAGING_ADDRESS = 0x7A5,
    LOAD_CONTROL = 0x1406,
};

/* Two variable ranges, of which the second is unused, one fixed range, and the PAT. */
static const struct {
    uint32_t msr;
    uint64_t value;
} memory_types[] = {
    {0xFE, 0x502}, {0x2FF, 0xC06}, {0x200, 0x80000000},         {0x201, 0x3FFF80000800},
    {0x202, 0},    {0x203, 0},     {0x250, 0x0606060606060606}, {0x277, 0x0007040600070406},
};

static bool has_quirk_on(enum fake_quirk_kind kind, uint32_t msr)
{
    for (size_t i = 0; i < COUNT_OF(fake.machine.quirks); i++) {
        const struct fake_quirk *quirk = &fake.machine.quirks[i];
        if (quirk->kind == kind && quirk->value == msr && fake_quirk_applies(quirk, fake_self))
            return true;
    }
    return false;
}

static bool read_intel(uint32_t msr, uint64_t *value)
{
    const struct fake_machine *machine = &fake.machine;
    const struct fake_cpu *self = fake_self;
    uint64_t capabilities = fake_features().capabilities;
    const struct {
        uint32_t msr;
        bool exists;
        uint64_t value;
    } rows[] = {
        {PLATFORM_ID, true, fake_quirk_value(self, QUIRK_PLATFORM, FAKE_PLATFORM) << 50},
        {SMI_COUNT, true, 1000 + self->smis},
        {REVISION, true, self->latched_revision},
        {CAPABILITIES, capabilities, capabilities},
        {LOAD_ENUMERATION, machine->enumeration, machine->enumeration},
        {LOAD_STATUS, machine->enumeration, self->load_status},
        {LOAD_CONTROL, machine->loads_locked, LOADS_DISABLED_AND_LOCKED},
        {STAGING_ADDRESS, machine->enumeration & ENUMERATION_STAGING,
         FAKE_STAGING_ADDRESS + self->package * PAGE_SIZE},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].msr == msr && rows[i].exists) {
            *value = rows[i].value;
            return true;
        }
    }
    return false;
}

static bool is_for_system_calls(uint32_t msr)
{
    return msr - EFER < COUNT_OF(fake_self->system_call_msrs);
}

static bool read_own(uint32_t msr, uint64_t *value)
{
    for (size_t i = 0; i < COUNT_OF(memory_types); i++) {
        if (memory_types[i].msr == msr) {
            *value = memory_types[i].value ^ has_quirk_on(QUIRK_MSR_DIFFERS, msr);
            return true;
        }
    }
    if (is_for_system_calls(msr)) {
        *value = fake_self->system_call_msrs[msr - EFER];
        return true;
    }
    if (!fake.machine.amd)
        return read_intel(msr, value);
    *value = msr == REVISION ? fake_self->core->revision : fake_self->decode_configuration;
    return msr == REVISION || msr == AMD_DECODE_CONFIGURATION;
}

static bool write_own(uint32_t msr, uint64_t value)
{
    if (msr == TSC || msr == TSC_ADJUST)
        fake_break("a write to the TSC");
    if (msr == REVISION && !fake.machine.amd)
        fake_self->latched_revision = value;
    else if (msr == AMD_DECODE_CONFIGURATION && fake.machine.amd)
        fake_self->decode_configuration = value;
    else if (is_for_system_calls(msr))
        fake_self->system_call_msrs[msr - EFER] = value;
    else
        return false;
    return true;
}

static bool access_msr(uint32_t msr, bool write, uint64_t *value)
{
    bool fenced = fake_self->fenced;
    fake_act(MSR_TICKS);
    fake_maybe_preempt();
    fake_self->fenced = fenced;
    fake_require_quiet_core("an MSR access beside a loading sibling");
    if (has_quirk_on(QUIRK_MSR_FAULTS, msr) || (write && has_quirk_on(QUIRK_MSR_READ_ONLY, msr)))
        return false;
    return (fake.machine.msr && fake.machine.msr(msr, write, value)) ||
           fake_apic_msr(msr, write, value) ||
           (write ? write_own(msr, *value) : read_own(msr, value));
}

bool hardware_msr_read(uint32_t msr, uint64_t *value)
{
    uint64_t found = 0;
    bool exists = access_msr(msr, false, &found);
    *value = exists ? found : 0;
    return exists;
}

bool hardware_msr_write(uint32_t msr, uint64_t value)
{
    if (msr == (fake.machine.amd ? AMD_LOAD : INTEL_LOAD) && !has_quirk_on(QUIRK_MSR_FAULTS, msr))
        return fake_load(value);
    return access_msr(msr, true, &value);
}
