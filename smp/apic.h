/* The local APIC, in either mode. Each CPU keeps its own mode across INIT. */
#pragma once

#include "smp/cpus.h"

enum {
    APIC_WAKE_VECTOR = 0xF0,

    APIC_NMI = 0x4400,
    APIC_INIT = 0x4500,
    APIC_STARTUP = 0x4600, /* plus the page number */
    APIC_WAKE = 0x4000 | APIC_WAKE_VECTOR,

    /* This ID and those above it can be addressed only in x2APIC mode. */
    APIC_FIRST_WIDE_ID = 0xFF,
};

/* Once, on the boot CPU. Firmware's mode stays unless x2APIC is wanted. False without an APIC. */
bool apic_prepare(bool want_x2apic);

/* Where the boot CPU has its xAPIC registers. */
uint64_t apic_address(void);

/* Enables the calling CPU's APIC, and gives its ID and mode. */
uint32_t apic_start(bool *x2apic);

/* False if the ID is out of reach, or the APIC stays busy. */
bool apic_send(const struct cpu *self, uint32_t apic_id, uint32_t command);
bool apic_is_in_service(const struct cpu *self, unsigned vector);
void apic_acknowledge(const struct cpu *self);
