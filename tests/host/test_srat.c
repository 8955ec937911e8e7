/* The SRAT reader, on generated tables. test_corpus_acpi.c has real ones. */
#include "kernel/firmware/acpi.h"
#include "tests/support/firmware_tables.h"
#include "tests/support/unit.h"

enum {
    ENABLED = 1,
    HOT_PLUGGABLE = 2,
    PERSISTENT = 4,
};

static struct table table;

static int64_t node_of(uint32_t apic_id)
{
    uint32_t node;
    return srat_cpu_node(table_bytes(&table), apic_id, &node) ? (int64_t)node : -1;
}

static void only_enabled_cpus_have_a_node(void **state)
{
    (void)state;
    table_srat(&table, 3);
    table_srat_cpu(&table, 4, 9, 0);
    table_srat_cpu(&table, 4, 0x10002, ENABLED);
    table_srat_cpu(&table, 260, 3, ENABLED);
    table_srat_cpu(&table, 261, 3, 0);
    assert_int_equal(node_of(4), 0x10002);
    assert_int_equal(node_of(260), 3);
    assert_int_equal(node_of(261), -1);
    assert_int_equal(node_of(5), -1);
}

static void revision_1_has_nodes_of_one_byte(void **state)
{
    (void)state;
    table_srat(&table, 1);
    table_srat_cpu(&table, 4, 0xABCD02, ENABLED);
    table_srat_memory(&table, GIB, GIB, 0x770002, ENABLED);
    assert_int_equal(node_of(4), 2);
    assert_true(srat_next_range(table_bytes(&table), 2, &(size_t){0}, &(struct memory_range){0}));
}

static void a_node_has_its_enabled_volatile_ranges(void **state)
{
    (void)state;
    table_srat(&table, 3);
    table_srat_memory(&table, 0, 2 * GIB, 1, ENABLED);
    table_srat_memory(&table, 2 * GIB, GIB, 0, ENABLED);
    table_srat_memory(&table, 4 * GIB, GIB, 1, 0);
    table_srat_memory(&table, 5 * GIB, GIB, 1, ENABLED | PERSISTENT);
    table_srat_memory(&table, 6 * GIB, 0, 1, ENABLED);
    table_srat_memory(&table, 8 * GIB, 64 * GIB, 1, ENABLED | HOT_PLUGGABLE);
    size_t cursor = 0;
    struct memory_range range;
    assert_true(srat_next_range(table_bytes(&table), 1, &cursor, &range));
    assert_true(range.start == 0 && range.end == 2 * GIB);
    assert_true(srat_next_range(table_bytes(&table), 1, &cursor, &range));
    assert_true(range.start == 8 * GIB && range.end == 72 * GIB);
    assert_false(srat_next_range(table_bytes(&table), 1, &cursor, &range));
}

static void an_entry_of_no_length_ends_the_table(void **state)
{
    (void)state;
    table_srat(&table, 3);
    table_set(&table, table_madt_entry(&table, 7, 8) + 1, 1, 0);
    table_srat_cpu(&table, 4, 1, ENABLED);
    assert_int_equal(node_of(4), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_enabled_cpus_have_a_node),
        cmocka_unit_test(revision_1_has_nodes_of_one_byte),
        cmocka_unit_test(a_node_has_its_enabled_volatile_ranges),
        cmocka_unit_test(an_entry_of_no_length_ends_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
