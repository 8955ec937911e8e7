#include "ucode/sequence.h"

#include "kernel/cpu/x86.h"

#define FAMILY_ZEN_1_AND_2 0x17

/* Intel SDM, "Determining the Signature": CPUID leaf 1 deposits the revision in the MSR. */
static struct revision read_intel_revision(void)
{
    if (!hardware_msr_write(MSR_UCODE_REVISION, 0))
        return (struct revision){0};
    hardware_cpuid(LEAF_FEATURES, 0);
    uint64_t value;
    bool is_valid = hardware_msr_read(MSR_UCODE_REVISION, &value);
    return (struct revision){(uint32_t)(value >> 32), is_valid};
}

static struct revision read_amd_revision(void)
{
    uint64_t value;
    bool is_valid = hardware_msr_read(MSR_UCODE_REVISION, &value);
    return (struct revision){(uint32_t)value, is_valid};
}

/* Zen 1 and 2 leave the patch's TLB entries uncacheable. A patch of theirs spans two at most. */
static void flush_patch_pages(struct bytes update, uint32_t signature)
{
    if (processor_family(signature) != FAMILY_ZEN_1_AND_2)
        return;
    hardware_flush_page(update.data);
    hardware_flush_page(update.data + update.size - 1);
}

const struct sequence *sequence_for(enum vendor vendor)
{
    static const struct sequence intel = {MSR_UCODE_WRITE, false, read_intel_revision, NULL};
    static const struct sequence amd = {MSR_AMD_PATCH_LOADER, true, read_amd_revision,
                                        flush_patch_pages};
    return vendor == VENDOR_AMD || vendor == VENDOR_HYGON ? &amd : &intel;
}
