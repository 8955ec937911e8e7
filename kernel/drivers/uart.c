/* The 16550 driver, polled. */
#include "kernel/drivers/uart.h"

#include "kernel/cpu/clock.h"
#include "kernel/lib/bytes.h"

enum uart_register {
    DATA,
    INTERRUPT_ENABLE,
    FIFO_CONTROL,
    LINE_CONTROL,
    MODEM_CONTROL,
    LINE_STATUS,
    MODEM_STATUS,
    REGISTER_COUNT = 8,
    DIVISOR_LOW = DATA,
    DIVISOR_HIGH = INTERRUPT_ENABLE,
    INTERRUPT_STATUS = FIFO_CONTROL,
};

enum {
    ALL_INTERRUPTS = 0x0F,
    FIFO_ENABLE_AND_CLEAR = 0x07,
    FIFO_WORKS = 0xC0,
    FIFO_SIZE = 16,
    LINE_8N1 = 0x03,
    LINE_DIVISOR_ACCESS = 0x80,
    MODEM_DTR_RTS = 0x03,
    MODEM_CLEAR_TO_SEND = 0x10,
    STATUS_RECEIVED = 0x01,
    STATUS_FIFO_EMPTY = 0x20,
    STATUS_IDLE = 0x40,

    PORT_CLOCK_HZ = 1843200,
    DEFAULT_BAUD = 115200,
    STALL_MS = 1000,
    STALL_ALLOWANCE = 15,
};

static uint8_t get(const struct uart *uart, enum uart_register index)
{
    return (uint8_t)device_read(&uart->base, index * uart->base.width);
}

static void set(const struct uart *uart, enum uart_register index, uint8_t value)
{
    device_write(&uart->base, index * uart->base.width, value);
}

/*
 * A BMC may hold output back for seconds, and the log cannot be had again. Once a port has used up
 * its allowance of stalls, it is not waited for until it recovers.
 */
static bool await_bit(struct uart *uart, enum uart_register status, uint8_t bit)
{
    uint64_t deadline = clock_deadline_ms(STALL_MS);
    while (!(get(uart, status) & bit)) {
        if (uart->stalled)
            return false;
        if (clock_has_passed(deadline)) {
            uart->stalled = ++uart->stalls >= STALL_ALLOWANCE;
            deadline = clock_deadline_ms(STALL_MS);
        }
    }
    uart->stalled = false;
    return true;
}

/* No loopback test: a UART that a BMC emulates need not have one. */
static bool responds(const struct uart *uart)
{
    set(uart, INTERRUPT_ENABLE, ALL_INTERRUPTS);
    bool holds_ones = (get(uart, INTERRUPT_ENABLE) & ALL_INTERRUPTS) == ALL_INTERRUPTS;
    set(uart, INTERRUPT_ENABLE, 0);
    return holds_ones && !(get(uart, INTERRUPT_ENABLE) & ALL_INTERRUPTS);
}

static void set_line(const struct uart *uart, const struct uart_config *config)
{
    uint8_t line = config->line_control ? config->line_control : LINE_8N1;
    set(uart, LINE_CONTROL, line | LINE_DIVISOR_ACCESS);

    /* Memory-mapped UARTs run on all kinds of clocks, so firmware's divisor is the better guess. */
    bool clock_known = config->clock_hz || uart->base.space == REGISTER_PORT;
    bool never_set = !get(uart, DIVISOR_LOW) && !get(uart, DIVISOR_HIGH);
    if ((config->baud && clock_known) || never_set) {
        uint64_t clock_hz = config->clock_hz ? config->clock_hz : PORT_CLOCK_HZ;
        uint64_t baud = config->baud ? config->baud : DEFAULT_BAUD;
        uint64_t divisor = smaller(larger((clock_hz + 8 * baud) / (16 * baud), 1), UINT16_MAX);
        set(uart, DIVISOR_LOW, (uint8_t)divisor);
        set(uart, DIVISOR_HIGH, (uint8_t)(divisor >> 8));
    }
    set(uart, LINE_CONTROL, line);
}

bool uart_open(struct uart *uart, const struct uart_config *config)
{
    *uart = (struct uart){.base = config->base, .flow_control = config->flow_control};
    if (!device_open(&uart->base, REGISTER_COUNT * uart->base.width))
        return false;
    set(uart, LINE_CONTROL, get(uart, LINE_CONTROL) & ~LINE_DIVISOR_ACCESS);
    if (!responds(uart))
        return false;

    /* The loader's last output may still be in the FIFO. */
    uart_drain(uart);
    set_line(uart, config);
    set(uart, MODEM_CONTROL, MODEM_DTR_RTS);
    set(uart, FIFO_CONTROL, FIFO_ENABLE_AND_CLEAR);
    uart->fifo_size = (get(uart, INTERRUPT_STATUS) & FIFO_WORKS) == FIFO_WORKS ? FIFO_SIZE : 1;
    return true;
}

void uart_put(struct uart *uart, char character)
{
    if (!uart->room) {
        if (!await_bit(uart, LINE_STATUS, STATUS_FIFO_EMPTY))
            return;
        /* A cable with no CTS wire must not silence the log. */
        if (uart->flow_control)
            uart->flow_control = await_bit(uart, MODEM_STATUS, MODEM_CLEAR_TO_SEND);
        uart->stalled = false;
        uart->room = uart->fifo_size;
    }
    uart->room--;
    set(uart, DATA, (uint8_t)character);
}

bool uart_get(struct uart *uart, char *character)
{
    if (!(get(uart, LINE_STATUS) & STATUS_RECEIVED))
        return false;
    *character = (char)get(uart, DATA);
    return true;
}

void uart_drain(struct uart *uart)
{
    await_bit(uart, LINE_STATUS, STATUS_IDLE);
}
