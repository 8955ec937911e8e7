/* Compares each CPU's MTRRs and PAT with the boot CPU's. */
#include "kernel/cpu/x86.h"
#include "kernel/firmware/machine.h"
#include "kernel/lib/checksum.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "smp/dispatch.h"
#include "smp/startup.h"

#define CAPABILITY_FIXED_RANGES BIT(8)
#define RANGE_VALID BIT(11)

enum {
    /* The MSRs of further ranges would run into those of the fixed ones. */
    RANGE_LIMIT = 40,
};

enum kind {
    KIND_MTRRS,
    KIND_PAT,
    KIND_COUNT,
};

struct digests {
    uint32_t of[KIND_COUNT];
};

/* An MSR that is absent reads as 0 on every CPU alike. */
static uint64_t read_msr(uint32_t msr)
{
    uint64_t value;
    hardware_msr_read(msr, &value);
    return value;
}

static uint32_t with_value(uint32_t digest, uint64_t value)
{
    return crc32_add(digest, &value, sizeof(value));
}

static uint32_t digest_mtrrs(void)
{
    static const uint16_t fixed_ranges[] = {0x250, 0x258, 0x259, 0x268, 0x269, 0x26A,
                                            0x26B, 0x26C, 0x26D, 0x26E, 0x26F};
    uint64_t capabilities = read_msr(MSR_MTRR_CAP);
    uint32_t digest = with_value(0, read_msr(MSR_MTRR_DEF_TYPE));
    for (size_t i = 0; capabilities & CAPABILITY_FIXED_RANGES && i < COUNT_OF(fixed_ranges); i++)
        digest = with_value(digest, read_msr(fixed_ranges[i]));
    for (uint32_t i = 0; i < smaller(bit_field(capabilities, 7, 0), RANGE_LIMIT); i++) {
        uint64_t mask = read_msr(MSR_MTRR_PHYS_BASE0 + 2 * i + 1);
        if (mask & RANGE_VALID)
            digest = with_value(with_value(digest, mask), read_msr(MSR_MTRR_PHYS_BASE0 + 2 * i));
    }
    return digest;
}

static void take_digests(struct cpu *self, void *context)
{
    struct digests *digests = context;
    digests[self->index] = (struct digests){{digest_mtrrs(), with_value(0, read_msr(MSR_PAT))}};
}

void startup_compare_memory_types(void)
{
    static const char *const codes[] = {"mtrr-differs", "pat-differs"};
    static const char *const names[] = {"MTRR", "PAT"};

    struct digests *digests = memory_allocate(cpus.count * sizeof(*digests), "the CPUs' state");
    dispatch_all("survey", take_digests, digests);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        size_t count = 0;
        uint32_t first = 0;
        for (size_t i = 0; i < cpus.count; i++) {
            if (digests[i].of[kind] != digests[cpus.boot->index].of[kind] && !count++)
                first = cpus.all[i].percpu.apic_id;
        }
        if (count)
            log_problem(machine.is_virtual ? SEVERITY_NOTE : SEVERITY_WARNING, codes[kind], NULL,
                        "the %s settings differ from the boot CPU's on %zu of the CPUs, "
                        "first on CPU %u; their times may suffer",
                        names[kind], count, first);
    }
}
