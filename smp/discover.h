#pragma once

#include "smp/acpi.h"
#include "smp/cpu_list.h"

/* Lists the CPUs from the MADT, else the MP tables, and logs the phase. False after an error. */
bool discover_cpus(const struct acpi *acpi, struct cpu_list *list);
