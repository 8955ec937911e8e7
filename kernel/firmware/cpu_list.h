/* The CPUs that firmware says are present, from the ACPI MADT or the MP tables. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel/lib/bytes.h"
#include "kernel/lib/text.h"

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

/* Forgets everything but the caller's array. */
void cpu_list_clear(struct cpu_list *list);

/* Adds the ID unless it is there already. False, with the problem set, past CPU_LIMIT. */
bool cpu_list_add(struct cpu_list *list, uint32_t apic_id);

/* Sets the problem and returns false. */
bool cpu_list_refuse(struct cpu_list *list, const char *format, ...) PRINTF_LIKE(2);

/* False if the table is damaged so that a CPU might be missed, or lists none or too many. */
bool madt_parse(struct bytes madt, struct cpu_list *list);

/* The address of the floating pointer in BIOS memory, or 0. */
uint64_t mp_table_search(physical_reader read);

/* False if the table is damaged so that a CPU might be missed. */
bool mp_table_parse(physical_reader read, uint64_t floating_pointer, struct cpu_list *list);
