/* The serial ports that carry the log, and `console=`, which names one. There may be none. */
#pragma once

#include <stddef.h>

#include "kernel/drivers/device.h"
#include "kernel/lib/text.h"

enum {
    CONSOLE_PORT_LIMIT = 4,
};

/* False if no UART is there. */
bool console_open(const struct uart_config *config);
void console_open_legacy_ports(void);

void console_write(const char *text, size_t length);
void console_drain(void);
/* Over all ports. Any CPU may ask. */
size_t console_bytes_sent(void);

size_t console_port_count(void);
/* False if no byte is waiting on that port. */
bool console_get(size_t port, char *character);

#define CONSOLE_OPTION_FORMS                                                                       \
    "ttyS0 to ttyS3, or uart,io|mmio|mmio16|mmio32,ADDRESS, then optionally ,115200n8"

/* Leaves `config` alone if the value is bad, or names the screen as `tty0` does. */
bool console_option_parse(struct word value, struct uart_config *config);
