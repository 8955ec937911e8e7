#include "tests/support/acpi_machine.h"

#include <assert.h>

#include "tests/support/firmware_tables.h"
#include "tests/support/physical_memory.h"

enum {
    FIRST_ADDRESS = 0x7F000000,
};

static uint64_t listed[16];
static size_t listed_count;
static uint32_t used;

void acpi_machine_clear(void)
{
    physical_memory_clear();
    listed_count = 0;
    used = 0;
}

uint32_t acpi_machine_add_unlisted(struct bytes table)
{
    uint32_t address = FIRST_ADDRESS + used;
    physical_memory_put(address, table.data, table.size);
    used += table.size;
    return address;
}

uint32_t acpi_machine_add(struct bytes table)
{
    assert(listed_count < COUNT_OF(listed));
    return (uint32_t)(listed[listed_count++] = acpi_machine_add_unlisted(table));
}

struct acpi acpi_machine_open(void)
{
    static struct table table;
    table_root(&table, 8, listed, listed_count);
    table_rsdp(&table, 0, acpi_machine_add_unlisted(table_bytes(&table)));

    struct acpi acpi;
    acpi_open(&acpi, physical_memory_read, acpi_machine_add_unlisted(table_bytes(&table)));
    return acpi;
}
