#include <string.h>

#include "kernel/firmware/acpi.h"
#include "kernel/firmware/cpu_list.h"
#include "tests/support/firmware_tables.h"
#include "tests/support/unit.h"

#define ON TABLE_CPU_ENABLED
#define EXPECT_IDS(...) expect_ids((uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}) / 4)

static struct table madt;
static uint32_t ids[CPU_LIMIT];
static struct cpu_list list = {.apic_ids = ids};

static void expect_ids(const uint32_t *expected, size_t count)
{
    assert_true(madt_parse(table_bytes(&madt), &list));
    assert_string_equal(list.problem, "");
    assert_int_equal(list.count, count);
    assert_memory_equal(ids, expected, count * sizeof(*ids));
}

static void expect_refusal(const char *words)
{
    assert_false(madt_parse(table_bytes(&madt), &list));
    if (!strstr(list.problem, words))
        fail_msg("\"%s\" lacks \"%s\"", list.problem, words);
}

static void one_cpu_then(const void *tail, size_t size)
{
    table_madt(&madt);
    table_madt_apic(&madt, 0, ON);
    table_append(&madt, tail, size);
    table_acpi_seal(&madt);
}

/* The table cannot tell that ID 9 will not answer; start-up has to be told of it to say so. */
static void sparse_ids_keep_table_order(void **state)
{
    (void)state;
    table_madt(&madt);
    table_madt_apic(&madt, 1, ON);
    table_madt_apic(&madt, 0, ON);
    table_madt_apic(&madt, 9, ON);
    EXPECT_IDS(1, 0, 9);
    assert_true(acpi_checksum_ok(table_bytes(&madt)));
    assert_int_equal(list.apic_address, 0xFEE00000);
    assert_int_equal(list.mailbox_address, 0);
}

static void empty_slots_are_left_out(void **state)
{
    (void)state;
    table_madt(&madt);
    table_madt_apic(&madt, 0, 0);
    table_madt_apic(&madt, 1, TABLE_CPU_ONLINE_CAPABLE);
    table_madt_apic(&madt, 2, ON | TABLE_CPU_ONLINE_CAPABLE);
    table_madt_apic(&madt, 0xFF, ON);
    table_madt_x2apic(&madt, 300, 0);
    table_madt_x2apic(&madt, 301, TABLE_CPU_ONLINE_CAPABLE);
    table_madt_x2apic(&madt, UINT32_MAX, ON);
    EXPECT_IDS(2);
}

static void both_types_are_read_and_each_id_counts_once(void **state)
{
    (void)state;
    table_madt(&madt);
    table_madt_apic(&madt, 4, 0);
    for (int twice = 0; twice < 2; twice++) {
        table_madt_apic(&madt, 4, ON);
        table_madt_x2apic(&madt, 4, ON);
        table_madt_x2apic(&madt, 0xFF, ON);
        table_madt_x2apic(&madt, 0x104, ON);
        table_madt_x2apic(&madt, 0xFFFFFFFE, ON);
    }
    EXPECT_IDS(4, 0xFF, 0x104, 0xFFFFFFFE);
}

static void low_x2apic_ids_count_only_without_a_usable_type_0_entry(void **state)
{
    (void)state;
    table_madt(&madt);
    table_madt_x2apic(&madt, 32, ON);
    table_madt_x2apic(&madt, 0xFE, ON);
    table_madt_apic(&madt, 1, 0);
    table_madt_apic(&madt, 0xFF, ON);
    EXPECT_IDS(32, 0xFE);
    table_madt_apic(&madt, 2, ON);
    EXPECT_IDS(2);
}

static void override_and_mailbox_are_64_bits_wide(void **state)
{
    (void)state;
    one_cpu_then("", 0);
    size_t override = table_madt_entry(&madt, 5, 12);
    EXPECT_IDS(0);
    assert_int_equal(list.apic_address, 0xFEE00000);

    table_acpi_set(&madt, override + 4, 8, 0x1FEE00000);
    table_acpi_set(&madt, table_madt_entry(&madt, 0x10, 24) + 8, 8, 0x27FFFF000);
    EXPECT_IDS(0);
    assert_int_equal(list.apic_address, 0x1FEE00000);
    assert_int_equal(list.mailbox_address, 0x27FFFF000);
}

static void unknown_and_grown_entries_and_a_wrong_sum_are_accepted(void **state)
{
    (void)state;
    one_cpu_then("\x7F\x03\x01\xFF\x02\x00\x0C\x00\x05\x01\x00\x00\x00\x00\x00\x00\x00", 17);
    table_madt_apic(&madt, 6, ON);
    madt.data[9]++;
    EXPECT_IDS(0, 5, 6);
    assert_false(acpi_checksum_ok(table_bytes(&madt)));
}

static void padding_and_scraps_at_the_end_are_accepted(void **state)
{
    (void)state;
    for (size_t size = 1; size <= 40; size++) {
        one_cpu_then((uint8_t[40]){0}, size);
        EXPECT_IDS(0);
    }
    one_cpu_then("\x04\x06\xFF\x05", 4);
    EXPECT_IDS(0);
}

static void damage_that_could_hide_a_cpu_is_refused_with_its_offset(void **state)
{
    (void)state;
    static const struct {
        uint8_t tail[20];
        size_t size;
    } damaged[] = {
        {{1, 0, 0, 8, 0, 1, 1}, 10}, /* a length of 0, before a CPU */
        {{1, 1, 0, 8, 0, 1, 1}, 10},
        {{1, 200, 0, 8, 0, 1, 1}, 10}, /* a length that passes the end */
        {{0, 0, 0, 8, 0, 1, 1}, 10},
        {{0, 8, 0, 1, 1}, 5}, /* a CPU cut off */
        {{0, 4, 0, 1}, 4},    /* entries too short for their type */
        {{9, 8, 0, 0, 1, 1}, 8},
        {{5, 8}, 8},
        {{0x10, 8}, 8},
    };
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        one_cpu_then(damaged[i].tail, damaged[i].size);
        expect_refusal("offset 52");
    }
}

static void the_stated_length_rules(void **state)
{
    (void)state;
    one_cpu_then("", 0);
    table_madt_apic(&madt, 1, ON);
    table_set(&madt, 4, 4, madt.size - 8);
    EXPECT_IDS(0);
    table_set(&madt, 4, 4, madt.size + 8);
    expect_refusal("impossible length of 68");
    table_set(&madt, 4, 4, 43);
    expect_refusal("impossible length of 43");
    assert_false(madt_parse((struct bytes){0}, &list));
}

static void a_table_without_cpus_is_refused(void **state)
{
    (void)state;
    table_madt(&madt);
    table_madt_apic(&madt, 0, 0);
    expect_refusal("no enabled CPU");
}

static void the_limit_fits_and_one_more_is_refused(void **state)
{
    (void)state;
    table_madt(&madt);
    for (uint32_t i = 0; i < CPU_LIMIT; i++)
        table_madt_x2apic(&madt, i * 1001, ON);
    table_madt_x2apic(&madt, 0, ON);
    assert_true(madt_parse(table_bytes(&madt), &list));
    assert_int_equal(list.count, CPU_LIMIT);
    assert_int_equal(ids[CPU_LIMIT - 1], (CPU_LIMIT - 1) * 1001);

    table_madt_x2apic(&madt, 1, ON);
    expect_refusal("limit of 8192 CPUs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sparse_ids_keep_table_order),
        cmocka_unit_test(empty_slots_are_left_out),
        cmocka_unit_test(both_types_are_read_and_each_id_counts_once),
        cmocka_unit_test(low_x2apic_ids_count_only_without_a_usable_type_0_entry),
        cmocka_unit_test(override_and_mailbox_are_64_bits_wide),
        cmocka_unit_test(unknown_and_grown_entries_and_a_wrong_sum_are_accepted),
        cmocka_unit_test(padding_and_scraps_at_the_end_are_accepted),
        cmocka_unit_test(damage_that_could_hide_a_cpu_is_refused_with_its_offset),
        cmocka_unit_test(the_stated_length_rules),
        cmocka_unit_test(a_table_without_cpus_is_refused),
        cmocka_unit_test(the_limit_fits_and_one_more_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
