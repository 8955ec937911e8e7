/* VMX, SVM and performance counters for the fake machine, as its `cpuid` and `msr` hooks. */
#pragma once

#include "tests/fake/machine.h"

/* Set before a boot: that CPU hangs in its nth VM entry, counted from 1. */
extern struct fake_vmx_hang {
    uint32_t apic_id;
    unsigned entry;
} fake_vmx_hang;

/* Kicks are seen only in x2APIC mode. */
#define FAKE_VMX .cpuid = fake_vmx_cpuid, .msr = fake_vmx_msr

void fake_vmx_cpuid(uint32_t leaf, uint32_t subleaf, struct cpuid *answer);
bool fake_vmx_msr(uint32_t msr, bool write, uint64_t *value);
