/* Lays ACPI tables out in physical_memory, under an XSDT. */
#pragma once

#include "kernel/firmware/acpi.h"

/* Clears the memory too. */
void acpi_machine_clear(void);
/* Returns the table's address, which is below 4 GiB. An unlisted one is left out of the XSDT. */
uint32_t acpi_machine_add(struct bytes table);
uint32_t acpi_machine_add_unlisted(struct bytes table);
/* Writes the XSDT and the RSDP, and opens them with acpi_open. */
struct acpi acpi_machine_open(void);
