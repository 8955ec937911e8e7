/* Compares each CPU's MTRRs and PAT with the boot CPU's. */
#include "kernel/cpu/x86.h"
#include "kernel/firmware/machine.h"
#include "kernel/lib/checksum.h"
#include "kernel/log.h"
#include "smp/dispatch.h"
#include "smp/startup.h"

#define CAPABILITY_FIXED_RANGES BIT(8)
#define RANGE_VALID BIT(11)

enum {
    /* The MSRs of further ranges would run into those of the fixed ones. */
    RANGE_LIMIT = 40,
};

static uint32_t with_value(uint32_t digest, uint64_t value)
{
    return crc32_add(digest, &value, sizeof(value));
}

static uint32_t digest_mtrrs(void)
{
    static const uint16_t fixed_ranges[] = {0x250, 0x258, 0x259, 0x268, 0x269, 0x26A,
                                            0x26B, 0x26C, 0x26D, 0x26E, 0x26F};
    uint64_t capabilities = hardware_msr_value(MSR_MTRR_CAP);
    uint32_t digest = with_value(0, hardware_msr_value(MSR_MTRR_DEF_TYPE));
    for (size_t i = 0; capabilities & CAPABILITY_FIXED_RANGES && i < COUNT_OF(fixed_ranges); i++)
        digest = with_value(digest, hardware_msr_value(fixed_ranges[i]));
    for (uint32_t i = 0; i < smaller(bit_field(capabilities, 7, 0), RANGE_LIMIT); i++) {
        uint64_t mask = hardware_msr_value(MSR_MTRR_PHYS_BASE0 + 2 * i + 1);
        if (mask & RANGE_VALID)
            digest = with_value(with_value(digest, mask),
                                hardware_msr_value(MSR_MTRR_PHYS_BASE0 + 2 * i));
    }
    return digest;
}

struct digests {
    uint32_t *mtrrs, *pat; /* by CPU index */
};

/* An MSR that is absent reads as 0 on every CPU alike. */
static void take_digests(struct cpu *self, void *context)
{
    const struct digests *digests = context;
    digests->mtrrs[self->index] = digest_mtrrs();
    digests->pat[self->index] = with_value(0, hardware_msr_value(MSR_PAT));
}

static void compare(const uint32_t *digests, const char *code, const char *name)
{
    size_t count = 0;
    uint32_t first = 0;
    for (size_t i = 0; i < cpus.count; i++) {
        if (digests[i] != digests[cpus.boot->index] && !count++)
            first = cpus.all[i].percpu.apic_id;
    }
    if (count)
        log_problem(machine.is_virtual ? SEVERITY_NOTE : SEVERITY_WARNING, code, NULL,
                    "the %s settings differ from the boot CPU's on %zu of the CPUs, "
                    "first on CPU %u; their times may suffer",
                    name, count, first);
}

void startup_compare_memory_types(void)
{
    struct digests digests = {cpus_allocate(sizeof(uint32_t)), cpus_allocate(sizeof(uint32_t))};
    dispatch_all("survey", take_digests, &digests);
    compare(digests.mtrrs, "mtrr-differs", "MTRR");
    compare(digests.pat, "pat-differs", "PAT");
}
