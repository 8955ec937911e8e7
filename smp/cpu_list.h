/* The CPUs that firmware says are present. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    CPU_LIMIT = 8192,
};

struct cpu_list {
    uint32_t *apic_ids; /* the caller's, CPU_LIMIT long; filled in table order, each ID once */
    size_t count;
    uint64_t apic_address;
    uint64_t mailbox_address; /* 0 unless CPUs are woken by the ACPI mailbox */
    char problem[160];        /* why the table was refused, with the offset */
};
