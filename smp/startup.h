/* Finds the CPUs, starts the APs, and checks that they agree with the boot CPU. */
#pragma once

#include <stdbool.h>

#include "kernel/firmware/acpi.h"
#include "kernel/firmware/cpu_list.h"

/* Lists the CPUs from the MADT, else the MP tables, and logs the phase. False after an error. */
bool startup_list_cpus(const struct acpi *acpi, struct cpu_list *list);

/*
 * Fills `cpus`, starts every listed AP side by side, and logs `init`, `sipi` and `online`.
 * False, with each CPU that did not answer named, unless all are online.
 */
bool startup_all_cpus(struct cpu_list *list, bool want_x2apic);

/* After kexec: logs an `inherited` record for each MSR that Linux sets, and clears what it may. */
void startup_take_over_from_linux(void);

/*
 * Warns of CPUs whose MTRRs or PAT differ from the boot CPU's, which can make a load crawl. In a
 * virtual machine it is only a note: they govern no real cache, and QEMU's INIT clears the MTRRs.
 */
void startup_compare_memory_types(void);

/* Sets every CPU's `tsc_offset` and logs `tsc`. No TSC is ever written. */
void startup_measure_tsc_offsets(void);
