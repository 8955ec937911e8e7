/* 16550s that take as long over a byte as 115200 baud does. */
#include "tests/fake/state.h"

#define BYTE_TICKS (FAKE_HZ / 11520)

enum {
    DATA,
    INTERRUPT_ENABLE,
    FIFO_CONTROL,
    LINE_CONTROL,
    LINE_STATUS = 5,
    REGISTER_COUNT = 8,

    FIFO_SIZE = 16,
    FIFO_WORKS = 0xC1,
    DIVISOR_ACCESS = 0x80,
    RECEIVED = 0x01,
    FIFO_EMPTY = 0x20,
    IDLE = 0x40,
    ACCESS_TICKS = 1000,
};

static struct uart {
    uint8_t registers[REGISTER_COUNT];
    uint64_t idle_at;
    size_t received;
} uarts[FAKE_UART_LIMIT];

static bool has_stalled(size_t index)
{
    size_t limit = fake.machine.uarts[index].stalls_after;
    uint64_t recovery = fake.machine.uarts[index].recovers_at;
    return limit && fake.trace->outputs[index].size >= limit && (!recovery || fake.now < recovery);
}

bool fake_uarts_are_drained(void)
{
    for (size_t i = 0; i < FAKE_UART_LIMIT; i++) {
        if (uarts[i].idle_at > fake.now && !has_stalled(i))
            return false;
    }
    return true;
}

static void transmit(size_t index, char byte)
{
    struct uart *uart = &uarts[index];
    struct fake_output *output = &fake.trace->outputs[index];
    fake_require_closed_window();
    if (has_stalled(index))
        return;
    if (uart->idle_at > fake.now + FIFO_SIZE * BYTE_TICKS)
        fake_break("a byte for a full UART");
    if (output->size + 1 == sizeof(output->text))
        fake_break("more output than the trace holds");
    uart->idle_at = larger(uart->idle_at, fake.now) + BYTE_TICKS;
    output->text[output->size++] = byte;
    output->last_writer = fake_self->apic_id;
}

static uint32_t line_status(size_t index)
{
    const struct uart *uart = &uarts[index];
    const char *typed = fake.machine.uarts[index].typed;
    uint32_t status = typed && typed[uart->received] ? RECEIVED : 0;
    if (has_stalled(index))
        return status;
    if (uart->idle_at <= fake.now)
        return status | FIFO_EMPTY | IDLE;
    if (uart->idle_at <= fake.now + BYTE_TICKS)
        return status | FIFO_EMPTY;
    /* Saves the caller a thousand polls, and the others as many turns. */
    fake.now = uart->idle_at - BYTE_TICKS;
    fake_spend(0);
    return status;
}

static void access_divisor(unsigned *divisor, unsigned shift, bool write, uint32_t *value)
{
    if (write)
        *divisor = (*divisor & ~(0xFFu << shift)) | (*value & 0xFF) << shift;
    else
        *value = *divisor >> shift & 0xFF;
}

static void access_register(size_t index, unsigned number, bool write, uint32_t *value)
{
    struct uart *uart = &uarts[index];
    struct fake_output *output = &fake.trace->outputs[index];
    if (!output->divisor)
        output->divisor = FAKE_FIRMWARE_DIVISOR;

    if (number == LINE_STATUS) {
        fake_observe(ACCESS_TICKS);
        *value = line_status(index);
        return;
    }
    fake_act(ACCESS_TICKS);
    if (number <= INTERRUPT_ENABLE && uart->registers[LINE_CONTROL] & DIVISOR_ACCESS)
        access_divisor(&output->divisor, 8 * number, write, value);
    else if (number == DATA && write)
        transmit(index, (char)*value);
    else if (number == DATA)
        *value = (uint8_t)fake.machine.uarts[index].typed[uart->received++];
    else if (write)
        uart->registers[number] = (uint8_t)*value;
    else
        *value = number == FIFO_CONTROL ? FIFO_WORKS : uart->registers[number];
}

bool fake_uart_access(uint64_t address, unsigned width, bool write, uint32_t *value)
{
    for (size_t i = 0; i < FAKE_UART_LIMIT; i++) {
        uint64_t base = fake.machine.uarts[i].address;
        unsigned stride = base < FAKE_PORT_COUNT ? 1 : 4;
        if (!base || address - base >= REGISTER_COUNT * stride)
            continue;
        if (width != stride || address % stride)
            fake_break("a UART access of the wrong width");
        access_register(i, (unsigned)(address - base) / stride, write, value);
        return true;
    }
    return false;
}
