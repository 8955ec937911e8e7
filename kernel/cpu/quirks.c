#include "kernel/cpu/quirks.h"

#include "kernel/cpu/processor.h"
#include "kernel/lib/bytes.h"

#define MSR_INTEL_MISC_ENABLE 0x1A0
#define MISC_LIMIT_CPUID BIT(22)
#define LEAF_CACHES 4
#define MSR_AMD_DECODE_CONFIGURATION 0xC0011029
#define DECODE_LFENCE_ORDERS BIT(1)

static void set_bit(uint32_t msr, uint64_t bit, bool on)
{
    uint64_t value;
    if (hardware_msr_read(msr, &value) && (bool)(value & bit) != on)
        hardware_msr_write(msr, value ^ bit);
}

void quirks_apply(void)
{
    enum vendor vendor = processor_vendor();
    unsigned family = processor_family(processor_leaf(1, 0).eax);

    /* "Limit CPUID Maxval" hides the topology, so that a package would pass for one core. */
    if (vendor == VENDOR_INTEL && hardware_cpuid(0, 0).eax < LEAF_CACHES)
        set_bit(MSR_INTEL_MISC_ENABLE, MISC_LIMIT_CPUID, false);

    /* Without this bit, LFENCE does not hold RDTSC back, except on families 0xF and 0x11. */
    if ((vendor == VENDOR_AMD || vendor == VENDOR_HYGON) && family >= 0x10 && family != 0x11)
        set_bit(MSR_AMD_DECODE_CONFIGURATION, DECODE_LFENCE_ORDERS, true);
}
