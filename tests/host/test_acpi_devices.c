#include "kernel/firmware/acpi.h"
#include "tests/support/acpi_machine.h"
#include "tests/support/firmware_tables.h"
#include "tests/support/unit.h"

#define AML(text) (text), sizeof(text) - 1

static struct table table;
static struct uart_config uart;

static const struct acpi *open_with_table(void)
{
    static struct acpi acpi;
    acpi_machine_add(table_bytes(&table));
    acpi = acpi_machine_open();
    return &acpi;
}

static const struct acpi *table_alone(void)
{
    acpi_machine_clear();
    return open_with_table();
}

static void check_register(struct device_register found, enum register_space space,
                           uint64_t address, unsigned width)
{
    assert_int_equal(found.space, space);
    assert_int_equal(found.address, address);
    assert_int_equal(found.width, width);
}

static void without_tables_there_are_no_devices(void **state)
{
    (void)state;
    struct acpi none = {0};
    assert_false(acpi_console(&none, &uart));
    assert_int_equal(acpi_timers(&none).pm_timer.space, REGISTER_ABSENT);
    assert_int_equal(acpi_timers(&none).hpet_address, 0);
    assert_int_equal(acpi_power(&none).reset.space, REGISTER_ABSENT);
    assert_false(acpi_power(&none).has_sleep_type);
}

static void spcr_baud_codes(void **state)
{
    (void)state;
    static const uint32_t bauds[] = {0, 0, 0, 9600, 19200, 0, 57600, 115200, 0};
    for (size_t code = 0; code < COUNT_OF(bauds); code++) {
        table_spcr(&table, TABLE_PORT_SPACE, 0x2F8, (uint8_t)code);
        assert_true(acpi_console(table_alone(), &uart));
        check_register(uart.base, REGISTER_PORT, 0x2F8, 1);
        assert_int_equal(uart.baud, bauds[code]);
    }
}

static void spcr_clock_and_exact_baud_count_from_their_revisions(void **state)
{
    (void)state;
    for (uint8_t revision = 1; revision <= 4; revision++) {
        table_spcr(&table, TABLE_MEMORY_SPACE, 0x4000001000, 7);
        table_acpi_set(&table, 76, 4, 48000000);
        table_append(&table, &(uint64_t){1500000}, 8);
        table_acpi_set(&table, 8, 1, revision);
        assert_true(acpi_console(table_alone(), &uart));
        assert_int_equal(uart.clock_hz, revision >= 3 ? 48000000 : 0);
        assert_int_equal(uart.baud, revision == 4 ? 1500000 : 115200);
    }
}

static void spcr_register_widths(void **state)
{
    (void)state;
    static const struct {
        uint64_t address;
        uint8_t bits, access_size, width;
    } cases[] = {
        {0xFE000000, 8, 0, 1},  {0xFE000000, 0, 0, 1}, {0xFE000000, 32, 0, 4},
        {0xFE000000, 32, 1, 1}, {0xFE000000, 8, 2, 2}, {0x4000001000, 8, 3, 4},
        {0xFEDCA000, 8, 0, 4},  {0xFEDCA000, 8, 1, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        table_spcr(&table, TABLE_MEMORY_SPACE, cases[i].address, 0);
        table_acpi_set(&table, 41, 1, cases[i].bits);
        table_acpi_set(&table, 43, 1, cases[i].access_size);
        assert_true(acpi_console(table_alone(), &uart));
        check_register(uart.base, REGISTER_MEMORY, cases[i].address, cases[i].width);
    }
}

static void spcr_must_name_a_16550_that_is_switched_on(void **state)
{
    (void)state;
    static const struct {
        size_t offset, size;
        uint64_t value;
        bool usable;
    } changes[] = {
        {36, 1, 1, true},  {36, 1, 0x12, true}, {36, 1, 3, false}, /* a PL011 */
        {44, 8, 0, false},                                         /* switched off */
        {40, 1, 1, false},                                         /* a port past 0xFFFF */
        {40, 1, 2, false},                                         /* PCI configuration space */
        {43, 1, 4, false},                                         /* 64-bit accesses */
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        table_spcr(&table, TABLE_MEMORY_SPACE, 0xFE000000, 7);
        table_acpi_set(&table, changes[i].offset, changes[i].size, changes[i].value);
        assert_int_equal(acpi_console(table_alone(), &uart), changes[i].usable);
    }
}

static void the_newer_timer_field_wins_where_it_is_usable(void **state)
{
    (void)state;
    table_fadt(&table, 0);
    check_register(acpi_timers(table_alone()).pm_timer, REGISTER_PORT, 0x608, 4);
    assert_false(acpi_timers(table_alone()).pm_timer_32bit);

    table_acpi_set(&table, 112, 4, BIT(8));
    table_acpi_address(&table, 208, TABLE_MEMORY_SPACE, 0xFED80808);
    check_register(acpi_timers(table_alone()).pm_timer, REGISTER_MEMORY, 0xFED80808, 4);
    assert_true(acpi_timers(table_alone()).pm_timer_32bit);

    table_acpi_address(&table, 208, 0x7F, 0x1808);
    check_register(acpi_timers(table_alone()).pm_timer, REGISTER_PORT, 0x608, 4);
}

static void an_old_fadt_has_only_its_old_fields(void **state)
{
    (void)state;
    table_fadt(&table, 0);
    table_acpi_address(&table, 208, TABLE_PORT_SPACE, 0x1808);
    table_set(&table, 4, 4, 116);
    check_register(acpi_timers(table_alone()).pm_timer, REGISTER_PORT, 0x608, 4);
    assert_int_equal(acpi_power(table_alone()).reset.space, REGISTER_ABSENT);
}

static void hpet_addresses(void **state)
{
    (void)state;
    table_hpet(&table, 0x1FED00000);
    assert_int_equal(acpi_timers(table_alone()).hpet_address, 0x1FED00000);
    table_hpet(&table, 0xFED0000000000000);
    assert_int_equal(acpi_timers(table_alone()).hpet_address, 0xFED00000);
    table_acpi_address(&table, 40, TABLE_PORT_SPACE, 0x1000);
    assert_int_equal(acpi_timers(table_alone()).hpet_address, 0);
}

static void reset_and_sleep_registers(void **state)
{
    (void)state;
    table_fadt(&table, 0);
    table_acpi_address(&table, 184, TABLE_PORT_SPACE, 0x704);
    struct power_devices power = acpi_power(table_alone());
    check_register(power.reset, REGISTER_PORT, 0xCF9, 1);
    assert_int_equal(power.reset_value, 6);
    check_register(power.sleep_control[0], REGISTER_PORT, 0x604, 2);
    check_register(power.sleep_control[1], REGISTER_PORT, 0x704, 2);
    assert_int_equal(power.smi_command_port, 0xB2);
    assert_int_equal(power.acpi_enable, 0xA0);
    assert_false(power.hardware_reduced || power.has_sleep_type);

    table_acpi_set(&table, 112, 4, 0);
    table_acpi_set(&table, 52, 1, 0);
    power = acpi_power(table_alone());
    assert_int_equal(power.reset.space, REGISTER_ABSENT);
    assert_int_equal(power.smi_command_port, 0);
}

static void hardware_reduced_acpi_ignores_the_fixed_registers(void **state)
{
    (void)state;
    table_fadt(&table, 0);
    table_acpi_set(&table, 112, 4, BIT(20));
    table_acpi_address(&table, 244, TABLE_MEMORY_SPACE, 0xFEA00200);
    struct power_devices power = acpi_power(table_alone());
    assert_true(power.hardware_reduced);
    check_register(power.sleep_control[0], REGISTER_MEMORY, 0xFEA00200, 1);
    assert_int_equal(power.smi_command_port, 0);
    assert_int_equal(acpi_timers(table_alone()).pm_timer.space, REGISTER_ABSENT);
}

static void sleep_types_in_every_encoding(void **state)
{
    (void)state;
    static const struct {
        const char *aml;
        size_t size;
        int a, b; /* -1 if there are none */
    } cases[] = {
        {AML("\x08_S5_\x12\x06\x04\x00\x00\x00\x00"), 0, 0},
        {AML("\x08\\_S5_\x12\x07\x04\x0A\x07\x01\x00\x00"), 7, 1},
        {AML("\x08_S5_\x12\x4B\x00\x02\x0B\x05\x00\x0C\x06\x00\x00\x00"), 5, 6},
        {AML("\x08_S5_\x12\x05\x01\x0B\x05\x03"), 5, 3},
        {AML("\x08_S4_\x12\x04\x02\x01\x01\x08_S5_\x0A\x01\x08_S5_\x12\x05\x02\x0A\x05\x00"), 5, 0},
        {AML("\x70_S5_\x12\x04\x02\x01\x01"), -1, -1},     /* a use, not the definition */
        {AML("\x08_S5_\x12\x07\x02SLPA\x00"), -1, -1},     /* needs an interpreter */
        {AML("\x08_S5_\x12\x06\x02\x0A\x07\x0A"), -1, -1}, /* cut off */
        {AML("\x08_S5_\x12\x02\x00\x01\x01"), -1, -1},
        {AML("\x08_S5_\x12"), -1, -1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t types[2];
        table_aml(&table, "DSDT", cases[i].aml, cases[i].size);
        bool found = acpi_sleep_types(table_bytes(&table), types);
        assert_int_equal(found ? types[0] : -1, cases[i].a);
        assert_int_equal(found ? types[1] : -1, cases[i].b);
    }
}

static uint32_t add_aml(const char *signature, uint8_t type)
{
    uint8_t aml[] = {0x08, '_', 'S', type ? '5' : '3', '_', 0x12, 5, 2, 0x0A, type, 0};
    table_aml(&table, signature, aml, sizeof(aml));
    struct bytes bytes = table_bytes(&table);
    return signature[0] == 'D' ? acpi_machine_add_unlisted(bytes) : acpi_machine_add(bytes);
}

static void the_sleep_type_comes_from_the_newer_dsdt_then_the_older_then_an_ssdt(void **state)
{
    (void)state;
    for (uint8_t best = 1; best <= 3; best++) {
        acpi_machine_clear();
        add_aml("SSDT", 0);
        add_aml("SSDT", 3);
        uint32_t newer = best == 1 ? add_aml("DSDT", 1) : 0x1000;
        table_fadt(&table, add_aml("DSDT", best <= 2 ? 2 : 0));
        table_acpi_set(&table, 140, 8, newer);
        struct power_devices power = acpi_power(open_with_table());
        assert_true(power.has_sleep_type);
        assert_int_equal(power.sleep_type[0], best);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_tables_there_are_no_devices),
        cmocka_unit_test(spcr_baud_codes),
        cmocka_unit_test(spcr_clock_and_exact_baud_count_from_their_revisions),
        cmocka_unit_test(spcr_register_widths),
        cmocka_unit_test(spcr_must_name_a_16550_that_is_switched_on),
        cmocka_unit_test(the_newer_timer_field_wins_where_it_is_usable),
        cmocka_unit_test(an_old_fadt_has_only_its_old_fields),
        cmocka_unit_test(hpet_addresses),
        cmocka_unit_test(reset_and_sleep_registers),
        cmocka_unit_test(hardware_reduced_acpi_ignores_the_fixed_registers),
        cmocka_unit_test(sleep_types_in_every_encoding),
        cmocka_unit_test(the_sleep_type_comes_from_the_newer_dsdt_then_the_older_then_an_ssdt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
