/*
 * Loading a patch on AMD, as Linux and Xen do. Every thread writes, one after another in a core:
 *
 *   1. WRMSR 0xC0010020, with the linear address of the patch. A rejected one may raise #GP.
 *   2. On Zen 1 and 2, INVLPG on the patch.
 *   3. Read the revision: RDMSR 0x8B.
 */
#include "kernel/cpu/x86.h"
#include "ucode/vendor.h"

#define FAMILY_ZEN_1_AND_2 0x17

/* WRMSR 0xC0010020. Unlike Intel's, the operand points at the header. */
static bool write_patch(const void *patch)
{
    return hardware_msr_write(MSR_AMD_PATCH_LOADER, (uintptr_t)patch);
}

/* Zen 1 and 2 leave the patch's TLB entries uncacheable. A patch of theirs spans two at most. */
static const char *flush_patch_pages(const struct bytes *patch, const struct survey *survey)
{
    if (processor_family(survey->cpu.signature) == FAMILY_ZEN_1_AND_2) {
        hardware_flush_page(patch->data);
        hardware_flush_page(patch->data + patch->size - 1);
    }
    return NULL;
}

static bool read_revision(uint32_t *revision)
{
    uint64_t value;
    bool is_valid = hardware_msr_read(MSR_UCODE_REVISION, &value);
    *revision = (uint32_t)value;
    return is_valid;
}

const struct vendor_ops amd_ops = {
    .load_msr = MSR_AMD_PATCH_LOADER,
    .every_thread_writes = true,
    .read_revision = read_revision,
    .write = write_patch,
    .after_write = flush_patch_pages,
};
