/* Writes to every open UART, and parses `console=` as Linux spells it. */
#include "kernel/drivers/console.h"

#include <stdatomic.h>

#include "kernel/drivers/uart.h"
#include "kernel/lib/bytes.h"

static struct uart ports[CONSOLE_PORT_LIMIT];
static size_t port_count;
static bool opened;
static atomic_size_t bytes_sent;

/* ttyS0 to ttyS3, at 115200 8N1. */
static struct uart_config legacy_port(unsigned number)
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
    port_count = 0;
    for (unsigned number = 0; number < CONSOLE_PORT_LIMIT; number++) {
        struct uart_config config = legacy_port(number);
        port_count += uart_open(&ports[port_count], &config);
    }
    opened = true;
}

void console_write(const char *text, size_t length)
{
    /* A trap may come before firmware's tables have named the console. */
    if (!opened)
        console_open_legacy_ports();
    /* Byte by byte across the ports, so that four take no longer than one. */
    for (size_t i = 0; i < length; i++) {
        for (size_t port = 0; port < port_count; port++) {
            uart_put(&ports[port], text[i]);
            bytes_sent++;
        }
    }
}

size_t console_bytes_sent(void)
{
    return bytes_sent;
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

enum {
    LINE_7_BITS = 0x02,
    LINE_8_BITS = 0x03,
    LINE_ODD_PARITY = 0x08,
    LINE_EVEN_PARITY = 0x18,
    LOWEST_BAUD = 300,
    HIGHEST_BAUD = 4000000,
};

static const struct {
    const char *name;
    enum register_space space;
    unsigned width;
    uint64_t highest_address;
} access_kinds[] = {
    {"io", REGISTER_PORT, 1, 0xFFF8},
    {"mmio", REGISTER_MEMORY, 1, BIT(52)},
    {"mmio16", REGISTER_MEMORY, 2, BIT(52)},
    {"mmio32", REGISTER_MEMORY, 4, BIT(52)},
};

/* "115200n8r": baud, parity, bits and flow control, of which only the first is needed. */
static bool parse_line_settings(struct word settings, struct uart_config *config)
{
    struct word digits = {settings.text, 0};
    while (digits.length < settings.length && digits.text[digits.length] >= '0' &&
           digits.text[digits.length] <= '9')
        digits.length++;
    uint64_t baud;
    if (!word_number(digits, 10, HIGHEST_BAUD, &baud) || baud < LOWEST_BAUD)
        return false;
    config->baud = (uint32_t)baud;

    struct word rest = {settings.text + digits.length, settings.length - digits.length};
    uint8_t parity = 0;
    if (word_strip(&rest, "o"))
        parity = LINE_ODD_PARITY;
    else if (word_strip(&rest, "e"))
        parity = LINE_EVEN_PARITY;
    else
        word_strip(&rest, "n");
    bool seven_bits = !word_strip(&rest, "8") && word_strip(&rest, "7");
    config->line_control = parity | (seven_bits ? LINE_7_BITS : LINE_8_BITS);
    config->flow_control = word_strip(&rest, "r");
    return !rest.length;
}

static bool parse_address(struct word *rest, struct device_register *base)
{
    struct word kind = word_split(rest, ',');
    struct word address = word_split(rest, ',');
    for (size_t i = 0; i < COUNT_OF(access_kinds); i++) {
        if (!word_is(kind, access_kinds[i].name))
            continue;
        *base = (struct device_register){access_kinds[i].space, 0, access_kinds[i].width};
        bool hex = word_strip(&address, "0x") || word_strip(&address, "0X");
        return word_number(address, hex ? 16 : 10, access_kinds[i].highest_address,
                           &base->address) &&
               base->address && base->address % base->width == 0;
    }
    return false;
}

bool console_option_parse(struct word value, struct uart_config *config)
{
    struct uart_config parsed = {0};
    struct word device = word_split(&value, ',');
    uint64_t number;
    /* Linux's screen, where the summary goes in any case. */
    struct word screen = device;
    if (word_strip(&screen, "tty") && word_number(screen, 10, 63, &number))
        return !value.text;
    if (word_is(device, "uart") || word_is(device, "uart8250")) {
        if (!parse_address(&value, &parsed.base))
            return false;
    } else if (word_strip(&device, "ttyS") &&
               word_number(device, 10, CONSOLE_PORT_LIMIT - 1, &number)) {
        parsed = legacy_port((unsigned)number);
    } else {
        return false;
    }

    if (value.text && !parse_line_settings(word_split(&value, ','), &parsed))
        return false;
    /* Linux's earlycon takes the UART's clock last. */
    if (value.text) {
        if (!word_number(value, 10, UINT32_MAX, &number))
            return false;
        parsed.clock_hz = (uint32_t)number;
    }
    *config = parsed;
    return true;
}
