/* Devices that firmware describes, and access to their registers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum register_space {
    REGISTER_ABSENT,
    REGISTER_PORT,
    REGISTER_MEMORY,
};

struct device_register {
    enum register_space space;
    uint64_t address;
    unsigned width; /* of an access: 1, 2 or 4 bytes */
};

/* A 16550 whose registers lie `base.width` bytes apart. */
struct uart_config {
    struct device_register base;
    uint32_t baud;        /* 0 keeps firmware's divisor */
    uint32_t clock_hz;    /* 0 if not stated */
    uint8_t line_control; /* 0 means 8N1 */
    bool flow_control;    /* RTS/CTS */
};

struct timer_devices {
    struct device_register pm_timer;
    bool pm_timer_32bit;
    uint64_t hpet_address; /* 0 if there is none */
};

struct power_devices {
    struct device_register reset;
    uint8_t reset_value;
    /* PM1a and PM1b control; on hardware-reduced ACPI, the sleep control register alone. */
    struct device_register sleep_control[2];
    uint8_t sleep_type[2]; /* from _S5 */
    bool has_sleep_type;
    bool hardware_reduced;
    uint16_t smi_command_port; /* 0 if the machine is always in ACPI mode */
    uint8_t acpi_enable;
};

/* Maps `size` bytes of registers. One that cannot be reached becomes absent, and gives false. */
bool device_open(struct device_register *base, uint64_t size);
uint32_t device_read(const struct device_register *base, unsigned offset);
void device_write(const struct device_register *base, unsigned offset, uint32_t value);
