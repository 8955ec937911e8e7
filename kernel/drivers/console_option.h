/* The value of `console=`, as Linux spells it. */
#pragma once

#include "kernel/drivers/device.h"
#include "kernel/lib/word.h"

#define CONSOLE_OPTION_FORMS                                                                       \
    "ttyS0 to ttyS3, or uart,io|mmio|mmio16|mmio32,ADDRESS, then optionally ,115200n8"

/* Leaves `config` alone if the value is bad. */
bool console_option_parse(struct word value, struct uart_config *config);
