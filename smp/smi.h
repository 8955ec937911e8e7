/* Intel's count of system management interrupts, on the calling CPU. */
#pragma once

#include "kernel/cpu/processor.h"

enum {
    MSR_SMI_COUNT = 0x34,
};

/* No CPUID bit announces the MSR, so a #GP is the test. */
static inline bool smi_is_counted(void)
{
    uint64_t count;
    return processor_vendor() == VENDOR_INTEL && hardware_msr_read(MSR_SMI_COUNT, &count);
}

static inline uint32_t smi_count(void)
{
    uint64_t count;
    hardware_msr_read(MSR_SMI_COUNT, &count);
    return (uint32_t)count;
}
