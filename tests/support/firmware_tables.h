/*
 * Builds ACPI, MP and SMBIOS tables. The offsets are typed from the specifications and shared
 * with no parser. Every builder leaves the length and the checksum right.
 */
#pragma once

#include "kernel/lib/bytes.h"

enum {
    TABLE_CAPACITY = 160 << 10,
    TABLE_MEMORY_SPACE = 0,
    TABLE_PORT_SPACE = 1,
    TABLE_CPU_ENABLED = 1,
    TABLE_CPU_ONLINE_CAPABLE = 2,
};

struct table {
    size_t size;
    uint8_t data[TABLE_CAPACITY];
};

struct bytes table_bytes(const struct table *table);
/* These two leave the length and checksum alone. */
void table_set(struct table *table, size_t offset, size_t size, uint64_t value);
void table_append(struct table *table, const void *data, size_t size);
/* Sets the byte at `offset` so that the `size` bytes from `start` add up to 0. */
void table_balance(struct table *table, size_t offset, size_t start, size_t size);

/* A header and zeros. */
void table_acpi(struct table *table, const char *signature, uint8_t revision, size_t size);
void table_acpi_seal(struct table *table);
void table_acpi_set(struct table *table, size_t offset, size_t size, uint64_t value);
void table_acpi_address(struct table *table, size_t offset, uint8_t space, uint64_t address);

/* Revision 0, which is 20 bytes long, if `xsdt` is 0. */
void table_rsdp(struct table *table, uint32_t rsdt, uint64_t xsdt);
/* An XSDT if `entry_size` is 8, else an RSDT. */
void table_root(struct table *table, size_t entry_size, const uint64_t *addresses, size_t count);

void table_madt(struct table *table);
/* Appends an entry of zeros and returns its offset. */
size_t table_madt_entry(struct table *table, uint8_t type, uint8_t length);
void table_madt_apic(struct table *table, uint8_t id, uint32_t flags);
void table_madt_x2apic(struct table *table, uint32_t id, uint32_t flags);

void table_srat(struct table *table, uint8_t revision);
/* An entry of type 0 where the ID fits it, else of type 2. */
void table_srat_cpu(struct table *table, uint32_t id, uint32_t node, uint32_t flags);
void table_srat_memory(struct table *table, uint64_t base, uint64_t size, uint32_t node,
                       uint32_t flags);

/* Revision 6: SMI port 0xB2, PM1a control 0x604, a 24-bit timer at 0x608, reset by 6 to 0xCF9. */
void table_fadt(struct table *table, uint32_t dsdt);
/* A DSDT or SSDT that holds this AML. */
void table_aml(struct table *table, const char *signature, const void *aml, size_t size);
void table_hpet(struct table *table, uint64_t address);
/* Revision 2: a 16550 with 8-bit registers. */
void table_spcr(struct table *table, uint8_t space, uint64_t address, uint8_t baud_code);

void table_mp_pointer(struct table *table, uint32_t address, uint8_t default_configuration);
void table_mp(struct table *table);
void table_mp_seal(struct table *table);
/* Type 0 is a processor, with flag 1 if enabled. */
void table_mp_entry(struct table *table, uint8_t type, uint8_t id, uint8_t flags);

/* `version` is 2 or 3. */
void table_smbios_entry(struct table *table, unsigned version, uint64_t address, uint32_t size);
/* Appends a structure with these two strings, then a serial number. NULL leaves a string out. */
void table_smbios_structure(struct table *table, uint8_t type, const char *maker, const char *name);
