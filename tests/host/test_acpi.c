#include <string.h>

#include "kernel/firmware/cpu_list.h"
#include "tests/support/acpi_machine.h"
#include "tests/support/firmware_tables.h"
#include "tests/support/physical_memory.h"
#include "tests/support/unit.h"

#define XSDT UINT64_C(0x100000000)
#define NEW_TABLE UINT64_C(0x100001000)

enum {
    RSDP = 0x7E000000,
    RSDT = 0x7E001000,
    OLD_TABLE = 0x7E002000,
    NO_ROOT = 0,
    BY_RSDT = 1,
    BY_XSDT = 2,
};

static struct table table;
static struct acpi acpi;

static void put(uint64_t address)
{
    physical_memory_put(address, table.data, table.size);
}

/* Both roots, each leading to a table whose revision says which root it was. */
static void build_roots(void)
{
    physical_memory_clear();
    physical_memory_put(0, NULL, MIB);
    table_acpi(&table, "TEST", BY_RSDT, 40);
    put(OLD_TABLE);
    table_acpi(&table, "TEST", BY_XSDT, 40);
    put(NEW_TABLE);
    table_root(&table, 4, (uint64_t[]){OLD_TABLE}, 1);
    put(RSDT);
    table_root(&table, 8, (uint64_t[]){NEW_TABLE}, 1);
    put(XSDT);
}

static void expect_root(uint64_t pointer, unsigned root)
{
    assert_int_equal(acpi_open(&acpi, physical_memory_read, pointer), root != NO_ROOT);
    assert_int_equal(bytes_u8(acpi_find(&acpi, "TEST", 0), 8), root);
    assert_string_equal(acpi.oem, root ? "MAKER" : "");
}

static void the_xsdt_wins_and_the_rsdt_stands_in(void **state)
{
    (void)state;
    static const struct {
        uint64_t rsdt, xsdt;
        uint8_t sum_error;
        unsigned root;
    } cases[] = {
        {RSDT, XSDT, 0, BY_XSDT},      {RSDT, 0, 0, BY_RSDT},          {0, XSDT, 0, BY_XSDT},
        {RSDT, OLD_TABLE, 0, BY_RSDT}, {RSDT, UINT64_MAX, 0, BY_RSDT}, {RSDT, XSDT, 1, BY_RSDT},
        {0, XSDT, 1, BY_XSDT},         {OLD_TABLE, 0, 0, NO_ROOT},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        build_roots();
        table_rsdp(&table, (uint32_t)cases[i].rsdt, cases[i].xsdt);
        table.data[32] += cases[i].sum_error;
        put(RSDP);
        expect_root(RSDP, cases[i].root);
    }
}

static void an_empty_or_endless_xsdt_gives_way_to_the_rsdt(void **state)
{
    (void)state;
    static const uint32_t lengths[] = {0, 36, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        build_roots();
        physical_memory_put(XSDT + 4, &lengths[i], 4);
        table_rsdp(&table, RSDT, XSDT);
        put(RSDP);
        expect_root(RSDP, BY_RSDT);
        assert_in_range(physical_memory_largest_read(), 0, KIB);
    }
}

static void bios_memory_is_searched_without_a_good_pointer(void **state)
{
    (void)state;
    static const uint32_t places[] = {0x9FC00, 0x9FFD0, 0xE0000, 0xFFFD0};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        build_roots();
        physical_memory_put(0x40E, &(uint16_t){0x9FC0}, 2);
        expect_root(0, NO_ROOT);
        table_rsdp(&table, RSDT, XSDT);
        put(places[i]);
        expect_root(0, BY_XSDT);
        expect_root(OLD_TABLE, BY_XSDT);
        expect_root(UINT64_MAX - 4, BY_XSDT);
    }
}

static void the_search_passes_wrong_sums_and_stale_pointers(void **state)
{
    (void)state;
    build_roots();
    table_rsdp(&table, RSDT, XSDT);
    table.data[8]++;
    put(0xE0000);
    table_rsdp(&table, 0x5000, 0);
    put(0xE1000);
    table_rsdp(&table, RSDT, 0);
    put(0xF0000);
    expect_root(0, BY_RSDT);
    /* The loader's word is enough, though. */
    expect_root(0xE0000, BY_RSDT);
}

static void empty_and_unreadable_slots_are_passed(void **state)
{
    (void)state;
    build_roots();
    table_acpi(&table, "TEST", 9, 40);
    put(0);
    table_root(&table, 8, (uint64_t[]){0, BIT(40), UINT64_MAX, NEW_TABLE, RSDT, OLD_TABLE}, 6);
    put(XSDT);
    table_rsdp(&table, 0, XSDT);
    put(RSDP);
    expect_root(RSDP, BY_XSDT);
    assert_int_equal(bytes_u8(acpi_find(&acpi, "TEST", 1), 8), BY_RSDT);
    assert_int_equal(acpi_find(&acpi, "TEST", 2).size, 0);
    assert_int_equal(acpi_find(&acpi, "APIC", 0).size, 0);
}

static void a_madt_of_impossible_length_is_refused_and_not_missed(void **state)
{
    (void)state;
    static const uint32_t lengths[] = {0, 35, 1 << 20, UINT32_MAX};
    static uint32_t ids[CPU_LIMIT];
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        acpi_machine_clear();
        table_madt(&table);
        table_madt_apic(&table, 0, TABLE_CPU_ENABLED);
        table_set(&table, 4, 4, lengths[i]);
        acpi_machine_add(table_bytes(&table));
        acpi = acpi_machine_open();

        struct bytes madt = acpi_find(&acpi, "APIC", 0);
        struct cpu_list list = {.apic_ids = ids};
        assert_int_equal(madt.size, ACPI_HEADER_SIZE);
        assert_false(madt_parse(madt, &list));
        assert_non_null(strstr(list.problem, "impossible length"));
        assert_in_range(physical_memory_largest_read(), 0, ACPI_TABLE_LIMIT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_xsdt_wins_and_the_rsdt_stands_in),
        cmocka_unit_test(an_empty_or_endless_xsdt_gives_way_to_the_rsdt),
        cmocka_unit_test(bios_memory_is_searched_without_a_good_pointer),
        cmocka_unit_test(the_search_passes_wrong_sums_and_stale_pointers),
        cmocka_unit_test(empty_and_unreadable_slots_are_passed),
        cmocka_unit_test(a_madt_of_impossible_length_is_refused_and_not_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
