#include <string.h>

#include "kernel/firmware/cpu_list.h"
#include "tests/support/firmware_tables.h"
#include "tests/support/physical_memory.h"
#include "tests/support/unit.h"

enum {
    POINTER = 0xF5000,
    TABLE = 0xF6000,
};

static struct table table, pointer;
static uint32_t ids[CPU_LIMIT];
static struct cpu_list list = {.apic_ids = ids};

static void put_pointer(uint64_t address, uint32_t target, uint8_t default_configuration)
{
    physical_memory_clear();
    physical_memory_put(0, NULL, MIB);
    table_mp_pointer(&pointer, target, default_configuration);
    physical_memory_put(address, pointer.data, pointer.size);
}

static bool parse_table(void)
{
    put_pointer(POINTER, TABLE, 0);
    physical_memory_put(TABLE, table.data, table.size);
    return mp_table_parse(physical_memory_read, POINTER, &list);
}

static void expect_refusal(const char *words)
{
    assert_false(parse_table());
    if (!strstr(list.problem, words))
        fail_msg("\"%s\" lacks \"%s\"", list.problem, words);
}

static void one_cpu(void)
{
    table_mp(&table);
    table_mp_entry(&table, 0, 0, TABLE_CPU_ENABLED);
}

static void each_area_is_searched_to_its_end_and_no_other(void **state)
{
    (void)state;
    static const struct {
        uint32_t address;
        bool found;
    } places[] = {
        {0x3F0, true},   {0x9FC00, true},  {0x9FFF0, true},  {0xF0000, true},  {0xFFFF0, true},
        {0x803F0, true}, {0x80400, false}, {0xEFFF0, false}, {0xF0008, false},
    };
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        put_pointer(places[i].address, TABLE, 0);
        physical_memory_put(0x40E, &(uint16_t){0x8000}, 2);
        assert_int_equal(mp_table_search(physical_memory_read),
                         places[i].found ? places[i].address : 0);
    }
}

static void a_signature_without_its_sum_is_passed(void **state)
{
    (void)state;
    put_pointer(POINTER, TABLE, 0);
    pointer.data[10]++;
    physical_memory_put(0xF0000, pointer.data, pointer.size);
    assert_int_equal(mp_table_search(physical_memory_read), POINTER);
    assert_false(mp_table_parse(physical_memory_read, 0xF0000, &list));
}

static void enabled_cpus_count_once_whatever_the_entry_count_says(void **state)
{
    (void)state;
    table_mp(&table);
    table_mp_entry(&table, 0, 6, 3);
    table_mp_entry(&table, 0, 1, 0);
    table_mp_entry(&table, 0, 0xFF, TABLE_CPU_ENABLED);
    for (uint8_t type = 1; type <= 4; type++)
        table_mp_entry(&table, type, 20, TABLE_CPU_ENABLED);
    table_mp_entry(&table, 0, 6, TABLE_CPU_ENABLED);
    table_mp_entry(&table, 0, 0, TABLE_CPU_ENABLED);
    table_set(&table, 34, 2, 0);
    table_mp_seal(&table);

    assert_true(parse_table());
    assert_int_equal(list.count, 2);
    assert_int_equal(ids[0], 6);
    assert_int_equal(ids[1], 0);
    assert_int_equal(list.apic_address, 0xFEE00000);
}

static void a_default_configuration_has_two_cpus(void **state)
{
    (void)state;
    put_pointer(POINTER, 0, 5);
    assert_true(mp_table_parse(physical_memory_read, POINTER, &list));
    assert_int_equal(list.count, 2);
    assert_int_equal(ids[1], 1);
    assert_int_equal(list.apic_address, 0xFEE00000);
}

static void damage_is_refused_and_named(void **state)
{
    (void)state;
    table_mp(&table);
    expect_refusal("no enabled CPU");

    one_cpu();
    table.data[0] = 'X';
    expect_refusal("no MP table at 0xf6000");

    one_cpu();
    table.data[45]++;
    expect_refusal("checksum");

    one_cpu();
    table_set(&table, 4, 2, 43);
    expect_refusal("impossible length of 43");

    one_cpu();
    table_mp_entry(&table, 5, 0, 0);
    expect_refusal("offset 64");

    one_cpu();
    table_mp_entry(&table, 0, 1, TABLE_CPU_ENABLED);
    table.size--;
    table_mp_seal(&table);
    expect_refusal("offset 64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_area_is_searched_to_its_end_and_no_other),
        cmocka_unit_test(a_signature_without_its_sum_is_passed),
        cmocka_unit_test(enabled_cpus_count_once_whatever_the_entry_count_says),
        cmocka_unit_test(a_default_configuration_has_two_cpus),
        cmocka_unit_test(damage_is_refused_and_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
