#include <string.h>

#include "tests/fake/state.h"

#define LEAF_1_ECX_X2APIC BIT(21)
#define LEAF_1_ECX_HYPERVISOR BIT(31)
#define LEAF_1_EDX_SEVERAL_THREADS BIT(28)
#define LEAF_7_EDX_CAPABILITIES BIT(29)
#define CAPABILITY_LOAD_CONTROL BIT(9)
#define CAPABILITY_LOAD_ENUMERATION BIT(16)
#define CAPABILITY_XAPIC_DISABLE BIT(21)
#define INVARIANT_TSC BIT(8)

enum {
    CPUID_TICKS = 100,
    CRYSTAL_HZ = 25000000,
    CACHE_WAYS = 16,
    CACHE_LINE = 64,
    CACHE_UNIFIED_LEVEL_3 = 3 << 5 | 3,
};

struct fake_features fake_features(void)
{
    const struct fake_machine *machine = &fake.machine;
    struct fake_features now = machine->features;
    now.capabilities |= (machine->loads_locked ? CAPABILITY_LOAD_CONTROL : 0) |
                        (machine->enumeration ? CAPABILITY_LOAD_ENUMERATION : 0) |
                        (machine->x2apic_locked ? CAPABILITY_XAPIC_DISABLE : 0);
    if (fake_self->core->updated && fake_self->core->revision >= machine->changed_since &&
        !fake_quirk(fake_self, QUIRK_KEEPS_FEATURES)) {
        const struct fake_features *gained = &machine->gained, *lost = &machine->lost;
        now.leaf_7_ebx = (now.leaf_7_ebx | gained->leaf_7_ebx) & ~lost->leaf_7_ebx;
        now.leaf_7_edx = (now.leaf_7_edx | gained->leaf_7_edx) & ~lost->leaf_7_edx;
        now.capabilities = (now.capabilities | gained->capabilities) & ~lost->capabilities;
    }
    if (now.capabilities)
        now.leaf_7_edx |= LEAF_7_EDX_CAPABILITIES;
    return now;
}

static uint32_t threads_in_package(void)
{
    return (uint32_t)(fake.cpu_count / fake.machine.packages);
}

static struct cpuid with_name(uint32_t maximum, const char *name)
{
    struct cpuid answer = {.eax = maximum};
    memcpy(&answer.ebx, name, 12);
    return answer;
}

static struct cpuid basic_features(void)
{
    const struct fake_machine *machine = &fake.machine;
    uint32_t ids = (uint32_t)smaller(BIT(machine->package_shift), UINT8_MAX);
    return (struct cpuid){
        fake_self->signature,
        fake_self->apic_id << 24 | ids << 16,
        (machine->no_x2apic ? 0 : LEAF_1_ECX_X2APIC) |
            (machine->hypervisor ? LEAF_1_ECX_HYPERVISOR : 0),
        ids > 1 ? LEAF_1_EDX_SEVERAL_THREADS : 0,
    };
}

static struct cpuid last_level_cache(void)
{
    return (struct cpuid){
        (threads_in_package() - 1) << 14 | CACHE_UNIFIED_LEVEL_3,
        (CACHE_WAYS - 1) << 22 | (CACHE_LINE - 1),
        (uint32_t)(fake.machine.cache_size / CACHE_WAYS / CACHE_LINE - 1),
        0,
    };
}

static struct cpuid topology_level(uint32_t subleaf)
{
    uint32_t id = fake_self->apic_id;
    if (subleaf == 0)
        return (struct cpuid){fake.thread_shift, fake_self->core->thread_count, 0x100, id};
    if (subleaf == 1)
        return (struct cpuid){fake.machine.package_shift, threads_in_package(), 0x201, id};
    return (struct cpuid){0, 0, subleaf, id};
}

static struct cpuid answer_to(uint32_t leaf, uint32_t subleaf)
{
    const struct fake_machine *machine = &fake.machine;
    const struct cpuid nothing = {0};
    switch (leaf) {
    case 0: /* The name runs through EBX, EDX and ECX. */
        return with_name(0x16, machine->amd ? "AuthcAMDenti" : "GenuntelineI");
    case 1:
        return basic_features();
    case 4:
        return subleaf || machine->amd ? nothing : last_level_cache();
    case 7: {
        struct fake_features features = fake_features();
        return subleaf ? nothing : (struct cpuid){0, features.leaf_7_ebx, 0, features.leaf_7_edx};
    }
    case 0xB:
        return topology_level(subleaf);
    case 0x15:
        return (struct cpuid){1, (uint32_t)(machine->claimed_hz / CRYSTAL_HZ), CRYSTAL_HZ, 0};
    case 0x40000000:
        return machine->hypervisor ? with_name(leaf, "FakeVisor\0\0\0") : nothing;
    case 0x80000000:
        return (struct cpuid){.eax = 0x80000008};
    case 0x80000007:
        return (struct cpuid){.edx = INVARIANT_TSC};
    default:
        return nothing;
    }
}

struct cpuid hardware_cpuid(uint32_t leaf, uint32_t subleaf)
{
    fake_act(CPUID_TICKS);
    fake_require_quiet_core("CPUID beside a loading sibling");
    if (leaf == 1)
        fake_self->latched_revision = (uint64_t)fake_self->core->revision << 32;
    struct cpuid answer = answer_to(leaf, subleaf);
    if (fake.machine.cpuid)
        fake.machine.cpuid(leaf, subleaf, &answer);
    return answer;
}
