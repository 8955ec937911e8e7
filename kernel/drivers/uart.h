/* One 16550. No call waits without a limit. */
#pragma once

#include "kernel/drivers/device.h"

struct uart {
    struct device_register base;
    unsigned fifo_size;
    unsigned room; /* bytes that can be written without asking */
    bool flow_control;
    unsigned stalls;
    bool stalled;
};

/* False if nothing that behaves like a 16550 is there. */
bool uart_open(struct uart *uart, const struct uart_config *config);
void uart_put(struct uart *uart, char character);
/* False if no byte is waiting. */
bool uart_get(struct uart *uart, char *character);
/* Waits until the last bit has left. */
void uart_drain(struct uart *uart);
