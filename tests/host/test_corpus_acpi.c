/* Real machines' ACPI tables, against what iasl reads in them. */
#include <stdlib.h>
#include <string.h>

#include "kernel/firmware/acpi.h"
#include "kernel/firmware/cpu_list.h"
#include "tests/support/acpi_machine.h"
#include "tests/support/corpus_sheet.h"
#include "tests/support/unit.h"

static struct acpi open_machine(const char *machine)
{
    static const char *const names[] = {"FACP", "SRAT", "APIC", "HPET", "APIC2", "SPCR"};
    acpi_machine_clear();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct bytes file = sheet_read_file("acpi/%s/%s.bin", machine, names[i]);
        if (file.size)
            acpi_machine_add(file);
        free((void *)file.data);
    }
    return acpi_machine_open();
}

static void check_madt(struct bytes madt, const struct sheet *sheet, size_t row)
{
    static uint32_t ids[CPU_LIMIT];
    struct cpu_list list = {.apic_ids = ids};
    assert_true(acpi_checksum_ok(madt));
    if (!madt_parse(madt, &list))
        fail_msg("%s", list.problem);
    assert_int_equal(list.count, sheet_number(sheet, row, "enabled"));
    assert_int_equal(list.apic_address, sheet_number(sheet, row, "lapic_address"));
    assert_int_equal(list.mailbox_address, 0);

    char *expected = (char *)sheet_cell(sheet, row, "enabled_apic_ids");
    for (size_t i = 0; i < list.count; i++, expected++)
        assert_int_equal(ids[i], strtoul(expected, &expected, 10));
}

static void check_cpus(const struct acpi *acpi, const char *machine)
{
    struct sheet sheet = sheet_open("acpi", "expected-madt");
    unsigned count = 0;
    for (size_t row = 0; (row = sheet_find(&sheet, row, machine)) < sheet.rows; row++)
        check_madt(acpi_find(acpi, "APIC", count++), &sheet, row);
    assert_true(count > 0);
    assert_int_equal(acpi_find(acpi, "APIC", count).size, 0);
    sheet_close(&sheet);
}

static void check_console(const struct acpi *acpi, const char *machine)
{
    struct sheet sheet = sheet_open("acpi", "expected-spcr");
    size_t row = sheet_find(&sheet, 0, machine);
    /* An SPCR with address 0 says that redirection is off. */
    uint64_t address = row < sheet.rows ? sheet_number(&sheet, row, "address") : 0;
    struct uart_config uart = {0};
    assert_int_equal(acpi_console(acpi, &uart), address != 0);
    if (address) {
        bool port = strcmp(sheet_cell(&sheet, row, "space"), "io") == 0;
        assert_int_equal(uart.base.space, port ? REGISTER_PORT : REGISTER_MEMORY);
        assert_int_equal(uart.base.address, address);
        assert_int_equal(uart.baud, sheet_number(&sheet, row, "baud"));

        /*
         * A deliberate difference. This table says 8 bits and gives no access size, but it names
         * the UART of an AMD chipset, which Linux users reach as uart,mmio32,0xfedc9000.
         */
        bool amd_uart = strcmp(machine, "asus-pn50") == 0;
        assert_int_equal(uart.base.width * 8,
                         amd_uart ? 32 : sheet_number(&sheet, row, "bit_width"));
    }
    sheet_close(&sheet);
}

static void check_timers_and_power(const struct acpi *acpi, const char *machine)
{
    struct sheet sheet = sheet_open("acpi", "expected-timers");
    size_t row = sheet_find(&sheet, 0, machine);
    uint64_t port = sheet_number(&sheet, row, "pm_timer");
    struct timer_devices timers = acpi_timers(acpi);
    assert_int_equal(timers.pm_timer.space, port ? REGISTER_PORT : REGISTER_ABSENT);
    assert_int_equal(timers.pm_timer.address, port);
    assert_int_equal(timers.pm_timer_32bit, sheet_number(&sheet, row, "pm_timer_32bit"));
    assert_int_equal(timers.hpet_address, sheet_number(&sheet, row, "hpet_address"));

    struct power_devices power = acpi_power(acpi);
    assert_int_equal(power.hardware_reduced, sheet_number(&sheet, row, "hw_reduced"));
    /* Each of these chipsets has its control register 4 bytes below the timer. */
    if (port)
        assert_int_equal(power.sleep_control[0].address, port - 4);
    sheet_close(&sheet);
}

static void check_nodes(const struct acpi *acpi, const char *machine)
{
    struct sheet sheet = sheet_open("acpi", "expected-srat");
    size_t row = sheet_find(&sheet, 0, machine);
    struct bytes srat = acpi_find(acpi, "SRAT", 0);
    assert_int_equal(srat.size != 0, row < sheet.rows);
    char *pair = srat.size ? (char *)sheet_cell(&sheet, row, "apic_id:domain") : NULL;
    for (size_t left = pair ? sheet_number(&sheet, row, "enabled_cpus") : 0; left; left--, pair++) {
        uint32_t node;
        assert_true(srat_cpu_node(srat, (uint32_t)strtoul(pair, &pair, 10), &node));
        assert_int_equal(node, strtoul(pair + 1, &pair, 10));
    }
    sheet_close(&sheet);
}

static void test_machine(void **state)
{
    struct acpi acpi = open_machine(*state);
    check_cpus(&acpi, *state);
    check_nodes(&acpi, *state);
    check_console(&acpi, *state);
    check_timers_and_power(&acpi, *state);
}

int main(void)
{
    return sheet_test_machines("acpi", "expected-timers", test_machine);
}
