/* The console, timers and power controls that ACPI describes. */
#pragma once

#include "kernel/drivers/device.h"
#include "kernel/firmware/acpi.h"

/* False unless the SPCR names a 16550 that is switched on. */
bool acpi_console(const struct acpi *acpi, struct uart_config *uart);

struct timer_devices acpi_timers(const struct acpi *acpi);

/* Includes the sleep type of _S5, from the DSDT or an SSDT. */
struct power_devices acpi_power(const struct acpi *acpi);
