/* Finds ACPI tables, and the console, timers and power controls that they describe. */
#pragma once

#include "kernel/drivers/device.h"
#include "kernel/lib/bytes.h"
#include "kernel/memory.h"

enum {
    ACPI_LENGTH = 4,
    ACPI_REVISION = 8,
    ACPI_HEADER_SIZE = 36,
    ACPI_TABLE_LIMIT = 16 << 20,
};

struct acpi {
    physical_reader read;
    struct bytes root; /* the XSDT or RSDT; empty without ACPI */
    size_t entry_size;
    char oem[7];
};

bool acpi_is_rsdp(struct bytes candidate);

/* `rsdp` is the loader's pointer. With 0 or a bad one, BIOS memory is searched. */
bool acpi_open(struct acpi *acpi, physical_reader read, uint64_t rsdp);

/*
 * The table with this signature, the `skip` first ones aside; empty if there is none. A table
 * whose length is impossible comes back as its header alone, so damage is not taken for absence.
 */
struct bytes acpi_find(const struct acpi *acpi, const char *signature, unsigned skip);

/* The same for a table that another one points to. */
struct bytes acpi_table_at(const struct acpi *acpi, uint64_t address, const char *signature);

/* Firmware does ship tables with wrong sums, so this is a warning, not a reason to refuse. */
bool acpi_checksum_ok(struct bytes table);

/* False unless the SPCR names a 16550 that is switched on. */
bool acpi_console(const struct acpi *acpi, struct uart_config *uart);

struct timer_devices acpi_timers(const struct acpi *acpi);

/* Includes the sleep type of _S5, from the DSDT or an SSDT. */
struct power_devices acpi_power(const struct acpi *acpi);

/* `table` is a DSDT or SSDT. False unless it names _S5 as a package of constants. */
bool acpi_sleep_types(struct bytes table, uint8_t types[static 2]);

/* srat.c. False if the table does not list that CPU. */
bool srat_cpu_node(struct bytes srat, uint32_t apic_id, uint32_t *node);
/* Walks a node's ordinary memory. Start with *cursor at 0. */
bool srat_next_range(struct bytes srat, uint32_t node, size_t *cursor, struct memory_range *range);
