#include "tests/support/firmware_tables.h"

#include <assert.h>
#include <string.h>

struct bytes table_bytes(const struct table *table)
{
    return (struct bytes){table->data, table->size};
}

void table_set(struct table *table, size_t offset, size_t size, uint64_t value)
{
    assert(offset + size <= table->size);
    memcpy(table->data + offset, &value, size);
}

void table_append(struct table *table, const void *data, size_t size)
{
    assert(table->size + size <= TABLE_CAPACITY);
    memcpy(table->data + table->size, data, size);
    table->size += size;
}

void table_balance(struct table *table, size_t offset, size_t start, size_t size)
{
    uint8_t sum = 0;
    for (size_t i = start; i < start + size; i++)
        sum += table->data[i];
    table->data[offset] -= sum;
}

static size_t append_zeros(struct table *table, size_t size)
{
    assert(table->size + size <= TABLE_CAPACITY);
    memset(table->data + table->size, 0, size);
    table->size += size;
    return table->size - size;
}

static void begin(struct table *table, const char *signature, size_t size)
{
    table->size = 0;
    table_append(table, signature, strlen(signature));
    append_zeros(table, size - table->size);
}

void table_acpi(struct table *table, const char *signature, uint8_t revision, size_t size)
{
    begin(table, signature, size);
    table_acpi_set(table, 8, 1, revision);
}

void table_acpi_seal(struct table *table)
{
    table_set(table, 4, 4, table->size);
    table_balance(table, 9, 0, table->size);
}

static uint8_t sum_of(const struct table *table, size_t offset, size_t size)
{
    uint8_t sum = 0;
    while (size--)
        sum += table->data[offset + size];
    return sum;
}

/* Adjusts the checksum by the difference, so that a table of thousands of CPUs builds quickly. */
static void set_balanced(struct table *table, size_t offset, size_t size, uint64_t value)
{
    table->data[9] += sum_of(table, offset, size);
    table_set(table, offset, size, value);
    table->data[9] -= sum_of(table, offset, size);
}

void table_acpi_set(struct table *table, size_t offset, size_t size, uint64_t value)
{
    table_set(table, offset, size, value);
    table_acpi_seal(table);
}

void table_acpi_address(struct table *table, size_t offset, uint8_t space, uint64_t address)
{
    table_acpi_set(table, offset, 1, space);
    table_acpi_set(table, offset + 4, 8, address);
}

void table_rsdp(struct table *table, uint32_t rsdt, uint64_t xsdt)
{
    begin(table, "RSD PTR ?MAKER ", xsdt ? 36 : 20);
    table_set(table, 15, 1, xsdt ? 2 : 0);
    table_set(table, 16, 4, rsdt);
    table_balance(table, 8, 0, 20);
    if (xsdt) {
        table_set(table, 20, 4, 36);
        table_set(table, 24, 8, xsdt);
        table_balance(table, 32, 0, 36);
    }
}

void table_root(struct table *table, size_t entry_size, const uint64_t *addresses, size_t count)
{
    table_acpi(table, entry_size == 8 ? "XSDT" : "RSDT", 1, 36);
    for (size_t i = 0; i < count; i++)
        table_append(table, &addresses[i], entry_size);
    table_acpi_seal(table);
}

void table_madt(struct table *table)
{
    table_acpi(table, "APIC", 5, 44);
    table_acpi_set(table, 36, 4, 0xFEE00000);
}

size_t table_madt_entry(struct table *table, uint8_t type, uint8_t length)
{
    size_t offset = append_zeros(table, length);
    set_balanced(table, offset, 1, type);
    set_balanced(table, offset + 1, 1, length);
    set_balanced(table, 4, 4, table->size);
    return offset;
}

void table_madt_apic(struct table *table, uint8_t id, uint32_t flags)
{
    size_t entry = table_madt_entry(table, 0, 8);
    set_balanced(table, entry + 3, 1, id);
    set_balanced(table, entry + 4, 4, flags);
}

void table_madt_x2apic(struct table *table, uint32_t id, uint32_t flags)
{
    size_t entry = table_madt_entry(table, 9, 16);
    set_balanced(table, entry + 4, 4, id);
    set_balanced(table, entry + 8, 4, flags);
}

void table_srat(struct table *table, uint8_t revision)
{
    table_acpi(table, "SRAT", revision, 48);
}

void table_srat_cpu(struct table *table, uint32_t id, uint32_t node, uint32_t flags)
{
    if (id < UINT8_MAX) {
        size_t entry = table_madt_entry(table, 0, 16);
        table_set(table, entry + 2, 1, node & 0xFF);
        table_set(table, entry + 3, 1, id);
        table_set(table, entry + 9, 3, node >> 8);
        table_acpi_set(table, entry + 4, 4, flags);
    } else {
        size_t entry = table_madt_entry(table, 2, 24);
        table_set(table, entry + 4, 4, node);
        table_set(table, entry + 8, 4, id);
        table_acpi_set(table, entry + 12, 4, flags);
    }
}

void table_srat_memory(struct table *table, uint64_t base, uint64_t size, uint32_t node,
                       uint32_t flags)
{
    size_t entry = table_madt_entry(table, 1, 40);
    table_set(table, entry + 2, 4, node);
    table_set(table, entry + 8, 8, base);
    table_set(table, entry + 16, 8, size);
    table_acpi_set(table, entry + 28, 4, flags);
}

void table_fadt(struct table *table, uint32_t dsdt)
{
    table_acpi(table, "FACP", 6, 276);
    table_set(table, 40, 4, dsdt);
    table_set(table, 48, 4, 0xB2);
    table_set(table, 52, 1, 0xA0);
    table_set(table, 64, 4, 0x604);
    table_set(table, 76, 4, 0x608);
    table_set(table, 112, 4, BIT(10));
    table_set(table, 128, 1, 6);
    table_acpi_address(table, 116, TABLE_PORT_SPACE, 0xCF9);
}

void table_aml(struct table *table, const char *signature, const void *aml, size_t size)
{
    table_acpi(table, signature, 2, 36);
    table_append(table, aml, size);
    table_acpi_seal(table);
}

void table_hpet(struct table *table, uint64_t address)
{
    table_acpi(table, "HPET", 1, 56);
    table_acpi_address(table, 40, TABLE_MEMORY_SPACE, address);
}

void table_spcr(struct table *table, uint8_t space, uint64_t address, uint8_t baud_code)
{
    table_acpi(table, "SPCR", 2, 80);
    table_set(table, 41, 1, 8);
    table_set(table, 58, 1, baud_code);
    table_acpi_address(table, 40, space, address);
}

void table_mp_pointer(struct table *table, uint32_t address, uint8_t default_configuration)
{
    begin(table, "_MP_", 16);
    table_set(table, 4, 4, address);
    table_set(table, 8, 1, 1);
    table_set(table, 9, 1, 4);
    table_set(table, 11, 1, default_configuration);
    table_balance(table, 10, 0, 16);
}

void table_mp(struct table *table)
{
    begin(table, "PCMP", 44);
    table_set(table, 6, 1, 4);
    table_set(table, 36, 4, 0xFEE00000);
    table_mp_seal(table);
}

void table_mp_seal(struct table *table)
{
    table_set(table, 4, 2, table->size);
    table_balance(table, 7, 0, table->size);
}

void table_mp_entry(struct table *table, uint8_t type, uint8_t id, uint8_t flags)
{
    size_t entry = append_zeros(table, type == 0 ? 20 : 8);
    table_set(table, entry, 1, type);
    table_set(table, entry + 1, 1, id);
    table_set(table, entry + 3, 1, flags);
    table_set(table, 34, 2, bytes_u16(table_bytes(table), 34) + 1);
    table_mp_seal(table);
}

void table_smbios_entry(struct table *table, unsigned version, uint64_t address, uint32_t size)
{
    if (version == 3) {
        begin(table, "_SM3_", 24);
        table_set(table, 6, 1, 24);
        table_set(table, 7, 1, 3);
        table_set(table, 12, 4, size);
        table_set(table, 16, 8, address);
        table_balance(table, 5, 0, 24);
        return;
    }
    begin(table, "_SM_", 16);
    table_append(table, "_DMI_", 5);
    append_zeros(table, 10);
    table_set(table, 5, 1, 31);
    table_set(table, 6, 1, 2);
    table_set(table, 22, 2, size);
    table_set(table, 24, 4, address);
    table_balance(table, 21, 16, 15);
    table_balance(table, 4, 0, 31);
}

void table_smbios_structure(struct table *table, uint8_t type, const char *maker, const char *name)
{
    size_t start = append_zeros(table, 8);
    table_set(table, start, 1, type);
    table_set(table, start + 1, 1, 8);

    const char *strings[] = {maker, name, NULL, maker || name ? "SERIAL-0001" : NULL};
    unsigned count = 0;
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        if (strings[i]) {
            table_set(table, start + 4 + i, 1, ++count);
            table_append(table, strings[i], strlen(strings[i]) + 1);
        }
    }
    append_zeros(table, count ? 1 : 2);
}
