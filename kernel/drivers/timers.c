/* Starts and reads the ACPI PM timer, the HPET and the PIT. */
#include "kernel/drivers/timers.h"

#include "kernel/cpu/hardware.h"

#define FEMTOSECONDS_PER_SECOND UINT64_C(1000000000000000)

enum {
    PM_TIMER_HZ = 3579545,

    HPET_SIZE = 0x400,
    HPET_PERIOD = 0x04,
    HPET_CONFIGURATION = 0x10,
    HPET_COUNTER = 0xF0,
    HPET_ENABLE = 1,
    HPET_SHORTEST_PERIOD = 100000,
    HPET_LONGEST_PERIOD = 100000000,

    PIT_HZ = 1193182,
    PIT_CHANNEL_2 = 0x42,
    PIT_COMMAND = 0x43,
    PIT_CHANNEL_2_ONE_SHOT = 0xB0,
    PIT_CHANNEL_2_LATCH = 0x80,
    PIT_GATE_PORT = 0x61,
    PIT_GATE_OPEN = 0x01,
    PIT_GATE_NMI_MASKS = 0x0C,
    PIT_GATE_RAN_OUT = 0x20,
};

static bool read_register(const struct timer *timer, uint32_t *count)
{
    *count = device_read(&timer->counter, 0);
    return true;
}

static bool start_pm_timer(const struct timer_devices *devices, struct timer *timer)
{
    *timer =
        (struct timer){"pm-timer", PM_TIMER_HZ, devices->pm_timer_32bit ? UINT32_MAX : 0xFFFFFF,
                       devices->pm_timer, read_register};
    timer->counter.width = 4;
    return device_open(&timer->counter, 4);
}

static bool start_hpet(const struct timer_devices *devices, struct timer *timer)
{
    struct device_register hpet = {REGISTER_MEMORY, devices->hpet_address, 4};
    if (!hpet.address || !device_open(&hpet, HPET_SIZE))
        return false;
    uint32_t period = device_read(&hpet, HPET_PERIOD);
    if (period < HPET_SHORTEST_PERIOD || period > HPET_LONGEST_PERIOD)
        return false;
    device_write(&hpet, HPET_CONFIGURATION, device_read(&hpet, HPET_CONFIGURATION) | HPET_ENABLE);
    hpet.address += HPET_COUNTER;
    *timer =
        (struct timer){"hpet", FEMTOSECONDS_PER_SECOND / period, UINT32_MAX, hpet, read_register};
    return true;
}

/* The PIT runs out after 55 ms, which one long SMI can take. */
static bool read_pit(const struct timer *timer, uint32_t *count)
{
    hardware_port_write(PIT_COMMAND, 1, PIT_CHANNEL_2_LATCH);
    uint32_t low = device_read(&timer->counter, 0);
    uint32_t high = device_read(&timer->counter, 0);
    *count = ~(high << 8 | low);
    return !(hardware_port_read(PIT_GATE_PORT, 1) & PIT_GATE_RAN_OUT);
}

static bool start_pit(struct timer *timer)
{
    uint32_t kept = hardware_port_read(PIT_GATE_PORT, 1) & PIT_GATE_NMI_MASKS;
    hardware_port_write(PIT_GATE_PORT, 1, kept | PIT_GATE_OPEN);
    hardware_port_write(PIT_COMMAND, 1, PIT_CHANNEL_2_ONE_SHOT);
    hardware_port_write(PIT_CHANNEL_2, 1, 0xFF);
    hardware_port_write(PIT_CHANNEL_2, 1, 0xFF);
    *timer = (struct timer){"pit", PIT_HZ, 0xFFFF, {REGISTER_PORT, PIT_CHANNEL_2, 1}, read_pit};
    uint32_t count;
    return read_pit(timer, &count);
}

size_t timers_start(const struct timer_devices *devices, struct timer timers[TIMER_LIMIT])
{
    size_t count = 0;
    count += start_pm_timer(devices, &timers[count]);
    count += start_hpet(devices, &timers[count]);
    count += start_pit(&timers[count]);
    return count;
}
