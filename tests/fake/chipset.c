/* Ports and device memory: timers, reset, power and the screen. What is absent reads as ones. */
#include "tests/fake/state.h"

#define HPET_HZ 24000000
#define HPET_PERIOD_FS 41666667
#define PM_TIMER_HZ 3579545
#define PIT_HZ 1193182

enum {
    ACCESS_TICKS = 2000,
    APIC_TICKS = 50,

    PIT_CHANNEL_2 = 0x42,
    PIT_COMMAND = 0x43,
    PIT_GATE = 0x61,
    KEYBOARD_COMMAND = 0x64,
    SMI_COMMAND = 0xB2,
    DEBUG_EXIT = 0xF4,
    PM1_CONTROL = 0x604,
    PM_TIMER = 0x608,
    RESET_CONTROL = 0xCF9,

    HPET_PERIOD = 0x04,
    HPET_CONFIGURATION = 0x10,
    HPET_COUNTER = 0xF0,

    PIT_LATCH = 0x80,
    PIT_RAN_OUT = 0x20,
    KEYBOARD_RESET = 0xFE,
    ACPI_ENABLE = 0xA0,
    ACPI_MODE = 1,
    SLEEP_IN_S5 = 0x2000 | 7 << 10,
    RESET_GO = 4,
    RESET_COLD = 8,
    EXIT_PASS = 0x10,
};

static uint32_t pm1_control, hpet_configuration, pit_latch;
static uint64_t pit_started;

static uint64_t counts(uint64_t ticks, uint64_t hz)
{
    return ticks / FAKE_HZ * hz + ticks % FAKE_HZ * hz / FAKE_HZ;
}

/* An absent PIT is clock-gated: it can be programmed, and stands still. */
static uint64_t pit_elapsed(void)
{
    return fake.machine.no_pit ? 0 : counts(fake.now - pit_started, PIT_HZ);
}

static _Noreturn void switch_off(enum fake_ending ending)
{
    if (!fake_uarts_are_drained())
        fake_break("a reset or power-off before the UART has drained");
    fake_end(ending);
}

void hardware_triple_fault(void)
{
    switch_off(ENDING_TRIPLE_FAULT);
}

uint32_t hardware_port_read(uint16_t port, unsigned width)
{
    uint32_t value;
    if (fake_uart_access(port, width, false, &value))
        return value;
    fake_act(ACCESS_TICKS);
    if (port == PM_TIMER && !fake.machine.no_pm_timer)
        return counts(fake.now, PM_TIMER_HZ << fake.machine.pm_timer_doubled) & 0xFFFFFF;
    if (port == PM1_CONTROL)
        return pm1_control;
    if (port == PIT_GATE)
        return pit_elapsed() > UINT16_MAX ? PIT_RAN_OUT : 0;
    if (port == PIT_CHANNEL_2) {
        value = pit_latch & 0xFF;
        pit_latch >>= 8;
        return value;
    }
    return (uint32_t)(BIT(8 * width) - 1);
}

void hardware_port_write(uint16_t port, unsigned width, uint32_t value)
{
    if (fake_uart_access(port, width, true, &value))
        return;
    fake_act(ACCESS_TICKS);
    if (port == PIT_CHANNEL_2)
        pit_started = fake.now;
    else if (port == PIT_COMMAND && value == PIT_LATCH)
        pit_latch = (uint16_t)(UINT16_MAX - pit_elapsed());
    else if (port == SMI_COMMAND && value == ACPI_ENABLE)
        pm1_control = ACPI_MODE;
    else if (port == PM1_CONTROL && pm1_control && value == (SLEEP_IN_S5 | ACPI_MODE))
        switch_off(ENDING_POWER_OFF);
    else if (port == RESET_CONTROL && value & RESET_GO && !fake.machine.no_chipset_reset)
        switch_off(value & RESET_COLD ? ENDING_COLD_RESET : ENDING_WARM_RESET);
    else if (port == KEYBOARD_COMMAND && value == KEYBOARD_RESET && !fake.machine.no_keyboard_reset)
        switch_off(ENDING_WARM_RESET);
    else if (port == DEBUG_EXIT)
        switch_off(value == EXIT_PASS ? ENDING_EXIT_PASS : ENDING_EXIT_FAIL);
}

static void access_hpet(uint64_t offset, bool write, uint32_t *value)
{
    if (offset == HPET_CONFIGURATION && write)
        hpet_configuration = *value;
    else if (offset == HPET_CONFIGURATION)
        *value = hpet_configuration;
    else if (offset == HPET_PERIOD)
        *value = HPET_PERIOD_FS;
    else if (offset == HPET_COUNTER)
        *value = hpet_configuration & 1 ? (uint32_t)counts(fake.now, HPET_HZ) : 0;
}

static void access_memory(uint64_t address, unsigned width, bool write, uint32_t *value)
{
    if (!fake_device_is_mapped(address))
        fake_break("an access to a device that is not mapped");
    if (fake_uart_access(address, width, write, value))
        return;
    uint64_t staging = address - FAKE_STAGING_ADDRESS;
    if (staging < fake.machine.packages * PAGE_SIZE) {
        fake_staging_register(staging, write, value);
        return;
    }

    bool is_apic = address - FAKE_APIC_ADDRESS < PAGE_SIZE;
    fake_act(is_apic ? APIC_TICKS : ACCESS_TICKS);
    uint64_t cell = (address - FAKE_SCREEN_ADDRESS) / 2;
    if (is_apic) {
        fake_apic_register(address % PAGE_SIZE, write, value);
    } else if (address - FAKE_HPET_ADDRESS < PAGE_SIZE && !fake.machine.no_hpet) {
        access_hpet(address % PAGE_SIZE, write, value);
    } else if (cell < (uint64_t)FAKE_SCREEN_ROWS * FAKE_SCREEN_COLUMNS && write) {
        fake_require_closed_window();
        fake.trace->screen[cell / FAKE_SCREEN_COLUMNS][cell % FAKE_SCREEN_COLUMNS] = (char)*value;
    }
}

uint32_t hardware_mmio_read(uint64_t address, unsigned width)
{
    uint32_t value = (uint32_t)(BIT(8 * width) - 1);
    access_memory(address, width, false, &value);
    return value;
}

void hardware_mmio_write(uint64_t address, unsigned width, uint32_t value)
{
    access_memory(address, width, true, &value);
}
