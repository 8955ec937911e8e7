/* The MultiProcessor Specification's list of CPUs, for machines without ACPI. */
#pragma once

#include "kernel/firmware/cpu_list.h"
#include "kernel/lib/bytes.h"

/* The address of the floating pointer in BIOS memory, or 0. */
uint64_t mp_table_search(physical_reader read);

/* False if the table is damaged so that a CPU might be missed. */
bool mp_table_parse(physical_reader read, uint64_t floating_pointer, struct cpu_list *list);
