/* ACPI's list of CPUs. */
#pragma once

#include "kernel/firmware/cpu_list.h"
#include "kernel/lib/bytes.h"

/* False if the table is damaged so that a CPU might be missed, or lists none or too many. */
bool madt_parse(struct bytes madt, struct cpu_list *list);
