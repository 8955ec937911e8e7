/* For a program that includes this once. Decoding CPUID shares a file with two MSR accesses. */
#pragma once

#include <stdlib.h>

#include "kernel/cpu/hardware.h"

bool hardware_msr_write(uint32_t msr, uint64_t value)
{
    (void)msr;
    (void)value;
    abort();
}

bool hardware_msr_read(uint32_t msr, uint64_t *value)
{
    *value = 0;
    return hardware_msr_write(msr, 0);
}
