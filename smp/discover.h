#pragma once

#include "kernel/firmware/acpi.h"
#include "kernel/firmware/cpu_list.h"

/* Lists the CPUs from the MADT, else the MP tables, and logs the phase. False after an error. */
bool discover_cpus(const struct acpi *acpi, struct cpu_list *list);
