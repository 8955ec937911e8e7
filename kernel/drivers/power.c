/* Resets the machine, or powers it off through ACPI. */
#include "kernel/drivers/power.h"

#include "kernel/cpu/clock.h"
#include "kernel/cpu/hardware.h"
#include "kernel/lib/bytes.h"

enum {
    CHIPSET_RESET_PORT = 0xCF9,
    CHIPSET_RESET_WARM = 0x02,
    CHIPSET_RESET_COLD = 0x0A,
    CHIPSET_RESET_GO = 0x04,
    KEYBOARD_COMMAND_PORT = 0x64,
    KEYBOARD_PULSE_RESET = 0xFE,
    RESET_WAIT_US = 500000,

    PM1_ACPI_MODE = 0x0001,
    PM1_SLEEP_TYPE_SHIFT = 10,
    PM1_SLEEP_TYPE_MASK = 7 << PM1_SLEEP_TYPE_SHIFT,
    PM1_SLEEP_GO = 0x2000,
    REDUCED_SLEEP_TYPE_SHIFT = 2,
    REDUCED_SLEEP_GO = 0x20,
    ACPI_MODE_WAIT_MS = 3000,
};

void power_open(struct power_devices *power)
{
    device_open(&power->reset, power->reset.width);
    for (size_t i = 0; i < COUNT_OF(power->sleep_control); i++)
        device_open(&power->sleep_control[i], power->sleep_control[i].width);
}

bool power_can_turn_off(const struct power_devices *power)
{
    return power->has_sleep_type && power->sleep_control[0].space != REGISTER_ABSENT;
}

static void reset_by_chipset(bool cold)
{
    uint8_t kind = cold ? CHIPSET_RESET_COLD : CHIPSET_RESET_WARM;
    hardware_port_write(CHIPSET_RESET_PORT, 1, kind);
    clock_delay_us(50);
    hardware_port_write(CHIPSET_RESET_PORT, 1, kind | CHIPSET_RESET_GO);
    clock_delay_us(RESET_WAIT_US);
}

void power_reset(const struct power_devices *power, bool cold)
{
    /* Where ACPI names the chipset's register, its value may ask for the other kind of reset. */
    bool names_chipset =
        power->reset.space == REGISTER_PORT && power->reset.address == CHIPSET_RESET_PORT;
    if (names_chipset)
        reset_by_chipset(cold);
    if (power->reset.space != REGISTER_ABSENT) {
        device_write(&power->reset, 0, power->reset_value);
        clock_delay_us(RESET_WAIT_US);
    }
    if (!names_chipset)
        reset_by_chipset(cold);
    hardware_port_write(KEYBOARD_COMMAND_PORT, 1, KEYBOARD_PULSE_RESET);
    clock_delay_us(RESET_WAIT_US);
    hardware_triple_fault();
}

static void enter_acpi_mode(const struct power_devices *power)
{
    const struct device_register *control = &power->sleep_control[0];
    if (!power->smi_command_port || device_read(control, 0) & PM1_ACPI_MODE)
        return;
    hardware_port_write(power->smi_command_port, 1, power->acpi_enable);
    uint64_t deadline = clock_deadline_ms(ACPI_MODE_WAIT_MS);
    while (!(device_read(control, 0) & PM1_ACPI_MODE) && !clock_has_passed(deadline))
        hardware_relax();
}

static void write_sleep_controls(const struct power_devices *power, uint32_t go)
{
    for (size_t i = 0; i < COUNT_OF(power->sleep_control); i++) {
        const struct device_register *control = &power->sleep_control[i];
        if (control->space == REGISTER_ABSENT)
            continue;
        uint32_t kept = device_read(control, 0) & ~(uint32_t)(PM1_SLEEP_TYPE_MASK | PM1_SLEEP_GO);
        device_write(control, 0, kept | power->sleep_type[i] << PM1_SLEEP_TYPE_SHIFT | go);
    }
}

void power_off(const struct power_devices *power)
{
    if (!power_can_turn_off(power))
        return;
    if (power->hardware_reduced) {
        device_write(&power->sleep_control[0], 0,
                     power->sleep_type[0] << REDUCED_SLEEP_TYPE_SHIFT | REDUCED_SLEEP_GO);
        return;
    }
    enter_acpi_mode(power);
    /* Some chipsets want the type in place before the order. */
    write_sleep_controls(power, 0);
    write_sleep_controls(power, PM1_SLEEP_GO);
}
