#include <string.h>

#include "kernel/firmware/smbios.h"
#include "tests/support/firmware_tables.h"
#include "tests/support/physical_memory.h"
#include "tests/support/unit.h"

enum {
    ENTRY = 0x7E000000,
    TABLE = 0x7E001000,
};

static struct table table, entry;
static struct smbios_names names;

static void put(unsigned version, uint64_t entry_address, uint64_t address)
{
    table_smbios_entry(&entry, version, address, (uint32_t)table.size);
    physical_memory_put(entry_address, entry.data, entry.size);
    physical_memory_put(address, table.data, table.size);
}

static void read_table(void)
{
    physical_memory_clear();
    put(3, ENTRY, TABLE);
    smbios_read(physical_memory_read, ENTRY, &names);
}

static void system_alone(const char *maker, const char *product)
{
    table.size = 0;
    table_smbios_structure(&table, 1, maker, product);
}

static void both_versions_give_the_four_names(void **state)
{
    (void)state;
    table.size = 0;
    table_smbios_structure(&table, 4, NULL, NULL);
    table_smbios_structure(&table, 2, "Board maker", "Board");
    table_smbios_structure(&table, 1, "  Maker ", "Server 9000   ");
    table_smbios_structure(&table, 0, "Firmware maker", "2.14");
    for (unsigned version = 2; version <= 3; version++) {
        physical_memory_clear();
        put(version, ENTRY, version == 3 ? BIT(33) : TABLE);
        smbios_read(physical_memory_read, ENTRY, &names);
        assert_string_equal(names.maker, "Maker");
        assert_string_equal(names.product, "Server 9000");
        assert_string_equal(names.firmware_maker, "Firmware maker");
        assert_string_equal(names.firmware_version, "2.14");
        assert_null(memmem(&names, sizeof(names), "SERIAL", 6));
    }
}

static void the_search_prefers_version_3_and_checks_sums(void **state)
{
    (void)state;
    physical_memory_clear();
    physical_memory_put(0, NULL, MIB);
    smbios_read(physical_memory_read, 0, &names);
    assert_string_equal(names.product, "");

    system_alone("Maker", "Old");
    put(2, 0xF0000, TABLE);
    system_alone("Maker", "New");
    put(3, 0xFFFE0, TABLE + KIB);
    smbios_read(physical_memory_read, 0, &names);
    assert_string_equal(names.product, "New");

    physical_memory_put(0xFFFE7, "X", 1);
    smbios_read(physical_memory_read, 0x1000, &names);
    assert_string_equal(names.product, "Old");
}

static void the_board_stands_in_for_a_nameless_system(void **state)
{
    (void)state;
    system_alone(NULL, "To Be Filled By O.E.M.");
    table_smbios_structure(&table, 2, "Board maker", "Board");
    read_table();
    assert_string_equal(names.maker, "Board maker");
    assert_string_equal(names.product, "Board");
    assert_string_equal(names.firmware_version, "");
}

static void names_are_cut_and_made_printable(void **state)
{
    (void)state;
    char long_name[200] = "";
    memset(long_name, 'x', sizeof(long_name) - 1);
    system_alone("A\033[2J\r\n\xFF", long_name);
    read_table();
    assert_string_equal(names.maker, "A?[2J???");
    assert_int_equal(strlen(names.product), 64);
}

static void a_string_number_never_leaves_its_structure(void **state)
{
    (void)state;
    system_alone("Maker", "Server");
    table_smbios_structure(&table, 3, "SECRET", "SECRET");
    for (uint8_t number = 4; number < 20; number++) {
        table_set(&table, 5, 1, number);
        read_table();
        assert_string_equal(names.maker, "Maker");
        assert_string_equal(names.product, "");
    }
}

static void the_walk_stops_at_the_end_mark_and_at_damage(void **state)
{
    (void)state;
    table.size = 0;
    table_smbios_structure(&table, 127, NULL, NULL);
    table_smbios_structure(&table, 1, "Maker", "Server");
    read_table();
    assert_string_equal(names.maker, "");
    table_set(&table, 0, 2, 3);
    read_table();
    assert_string_equal(names.maker, "");

    system_alone("Maker", "Server");
    table.size = 8 + sizeof("Maker") + 3;
    read_table();
    assert_string_equal(names.product, "Ser");
}

static void a_huge_stated_size_is_capped(void **state)
{
    (void)state;
    system_alone("Maker", "Server");
    physical_memory_clear();
    physical_memory_put(TABLE, NULL, 2 * MIB);
    put(3, ENTRY, TABLE);
    physical_memory_put(ENTRY + 12, &(uint32_t){UINT32_MAX}, 4);
    smbios_read(physical_memory_read, ENTRY, &names);
    assert_string_equal(names.product, "Server");
    assert_int_equal(physical_memory_largest_read(), MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_versions_give_the_four_names),
        cmocka_unit_test(the_search_prefers_version_3_and_checks_sums),
        cmocka_unit_test(the_board_stands_in_for_a_nameless_system),
        cmocka_unit_test(names_are_cut_and_made_printable),
        cmocka_unit_test(a_string_number_never_leaves_its_structure),
        cmocka_unit_test(the_walk_stops_at_the_end_mark_and_at_damage),
        cmocka_unit_test(a_huge_stated_size_is_capped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
