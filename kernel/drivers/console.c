#include "kernel/drivers/console.h"

#include "kernel/drivers/uart.h"

static struct uart ports[CONSOLE_PORT_LIMIT];
static size_t port_count;
static bool opened;

struct uart_config console_legacy_port(unsigned number)
{
    static const uint16_t addresses[CONSOLE_PORT_LIMIT] = {0x3F8, 0x2F8, 0x3E8, 0x2E8};
    return (struct uart_config){.base = {REGISTER_PORT, addresses[number], 1}, .baud = 115200};
}

bool console_open(const struct uart_config *config)
{
    struct uart uart;
    if (!uart_open(&uart, config))
        return false;
    ports[0] = uart;
    port_count = 1;
    opened = true;
    return true;
}

void console_open_legacy_ports(void)
{
    opened = true;
    port_count = 0;
    for (unsigned number = 0; number < CONSOLE_PORT_LIMIT; number++) {
        struct uart_config config = console_legacy_port(number);
        port_count += uart_open(&ports[port_count], &config);
    }
}

void console_write(const char *text, size_t length)
{
    /* A trap may come before firmware's tables have named the console. */
    if (!opened)
        console_open_legacy_ports();
    /* Byte by byte across the ports, so that four take no longer than one. */
    for (size_t i = 0; i < length; i++) {
        for (size_t port = 0; port < port_count; port++)
            uart_put(&ports[port], text[i]);
    }
}

void console_drain(void)
{
    for (size_t port = 0; port < port_count; port++)
        uart_drain(&ports[port]);
}

size_t console_port_count(void)
{
    return port_count;
}

bool console_get(size_t port, char *character)
{
    return uart_get(&ports[port], character);
}
