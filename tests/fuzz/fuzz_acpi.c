/* The input is memory from the start of the EBDA, which is searched if the RSDP there is bad. */
#include <assert.h>
#include <string.h>

#include "kernel/firmware/acpi.h"
#include "kernel/firmware/cpu_list.h"
#include "tests/fuzz/cpu_list_check.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/firmware_tables.h"
#include "tests/support/physical_memory.h"

enum {
    BASE = 0x9F000,
    EBDA_POINTER = 0x40E,
    RSDP_ROOM = 48,
};

static void check_register(struct device_register found)
{
    if (found.space == REGISTER_ABSENT)
        return;
    assert(found.address && (found.space == REGISTER_MEMORY || found.address <= UINT16_MAX));
    assert(found.width == 1 || found.width == 2 || found.width == 4);
}

static void read_tables(const struct acpi *acpi)
{
    struct bytes madt = acpi_find(acpi, "APIC", 0);
    acpi_checksum_ok(madt);
    struct cpu_list list = cpu_list_for_check();
    cpu_list_check(&list, madt_parse(madt, &list));

    struct uart_config uart;
    if (acpi_console(acpi, &uart)) {
        assert(uart.base.space != REGISTER_ABSENT);
        check_register(uart.base);
    }
    check_register(acpi_timers(acpi).pm_timer);

    struct power_devices power = acpi_power(acpi);
    check_register(power.reset);
    for (size_t i = 0; i < COUNT_OF(power.sleep_control); i++) {
        check_register(power.sleep_control[i]);
        assert(power.sleep_type[i] <= 7);
    }
}

static void check_srat(struct bytes srat)
{
    uint32_t node = 0;
    srat_cpu_node(srat, 300, &node);
    struct memory_range range;
    for (size_t cursor = 0; srat_next_range(srat, node, &cursor, &range);)
        assert(range.start < range.end && cursor <= srat.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    physical_memory_put(EBDA_POINTER, &(uint16_t){BASE >> 4}, 2);
    physical_memory_put(BASE, NULL, KIB);
    physical_memory_put(BASE, data, size);

    struct acpi acpi;
    acpi_open(&acpi, physical_memory_read, BASE);
    read_tables(&acpi);
    check_srat(acpi_find(&acpi, "SRAT", 0));
    assert(physical_memory_largest_read() <= ACPI_TABLE_LIMIT);
    physical_memory_clear();
    return 0;
}

static struct table image, table;

static uint32_t place(void)
{
    table_append(&image, table.data, table.size);
    return (uint32_t)(BASE + image.size - table.size);
}

static void seed(size_t entry_size, const char *sleep_table)
{
    static const char sleep[] = "\x08\\_S5_\x12\x08\x04\x0A\x07\x0A\x07\x00\x00";
    uint64_t addresses[6];
    image.size = RSDP_ROOM;

    table_aml(&table, sleep_table, sleep, sizeof(sleep) - 1);
    addresses[0] = place();
    table_fadt(&table, (uint32_t)addresses[0]);
    addresses[1] = place();
    table_hpet(&table, 0xFED00000);
    addresses[2] = place();
    table_spcr(&table, entry_size == 8 ? TABLE_MEMORY_SPACE : TABLE_PORT_SPACE, 0x2F8, 7);
    addresses[3] = place();

    table_madt(&table);
    table_madt_apic(&table, 0, TABLE_CPU_ENABLED);
    table_madt_apic(&table, 2, TABLE_CPU_ONLINE_CAPABLE);
    table_madt_x2apic(&table, 300, TABLE_CPU_ENABLED);
    table_madt_entry(&table, 5, 12);
    table_madt_entry(&table, 0x10, 16);
    addresses[4] = place();

    table_srat(&table, 3);
    table_srat_cpu(&table, 0, 1, TABLE_CPU_ENABLED);
    table_srat_cpu(&table, 300, 1, TABLE_CPU_ENABLED);
    table_srat_memory(&table, GIB, GIB, 1, 1);
    addresses[5] = place();

    table_root(&table, entry_size, addresses, COUNT_OF(addresses));
    uint32_t root = place();
    table_rsdp(&table, entry_size == 4 ? root : 0, entry_size == 8 ? root : 0);
    memcpy(image.data, table.data, table.size);
    fuzz_seed(image.data, image.size);
}

void fuzz_seeds(void)
{
    seed(4, "DSDT");
    seed(8, "SSDT");
}
