/* Finds the sleep types of "soft off" in AML, without interpreting it. */
#pragma once

#include "kernel/lib/bytes.h"

/* `table` is a DSDT or SSDT. False unless it names _S5 as a package of constants. */
bool acpi_sleep_types(struct bytes table, uint8_t types[static 2]);
