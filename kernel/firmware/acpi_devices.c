/*
 * The console, timers and power controls in the SPCR, HPET, FADT and DSDT. Old revisions of a table
 * are shorter: the fields that they lack read as 0, meaning absent.
 */
#include "kernel/firmware/acpi.h"
#include "kernel/firmware/firmware.h"

enum {
    AML_NAME = 0x08,
    AML_PACKAGE = 0x12,
    AML_ROOT = '\\',
    AML_NAME_SIZE = 4,
    SLEEP_TYPE_MASK = 7,
};

static const struct {
    uint8_t opcode;
    uint8_t operand_size; /* 0 where the opcode is the value */
} constants[] = {{0x00, 0}, {0x01, 0}, {0x0A, 1}, {0x0B, 2}, {0x0C, 4}, {0x0E, 8}};

static bool take_constant(struct bytes package, size_t *offset, uint64_t *value)
{
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        size_t size = constants[i].operand_size;
        if (bytes_hold(package, *offset, 1 + size) &&
            bytes_u8(package, *offset) == constants[i].opcode) {
            *value = size ? bytes_field(package, *offset + 1, size) : constants[i].opcode;
            *offset += 1 + size;
            return true;
        }
    }
    return false;
}

/* `aml` begins at the package's length, which counts itself and takes one to four bytes. */
static bool read_package(struct bytes aml, uint8_t types[static 2])
{
    uint8_t lead = bytes_u8(aml, 0);
    size_t extra = bit_field(lead, 7, 6);
    size_t length = extra ? bytes_field(aml, 1, extra) << 4 | bit_field(lead, 3, 0) : lead;
    struct bytes package = bytes_part(aml, 0, length);

    size_t offset = 1 + extra;
    unsigned elements = bytes_u8(package, offset++);
    uint64_t first = 0;
    if (elements == 0 || !take_constant(package, &offset, &first))
        return false;

    /* A lone element holds both types, a byte each. */
    uint64_t second = first >> 8;
    if (offset < package.size && !take_constant(package, &offset, &second))
        return false;
    types[0] = first & SLEEP_TYPE_MASK;
    types[1] = second & SLEEP_TYPE_MASK;
    return true;
}

bool acpi_sleep_types(struct bytes table, uint8_t types[static 2])
{
    for (size_t offset = ACPI_HEADER_SIZE; offset < table.size; offset++) {
        if (table.data[offset] != AML_NAME)
            continue;
        size_t name = offset + (bytes_u8(table, offset + 1) == AML_ROOT ? 2 : 1);
        size_t package = name + AML_NAME_SIZE + 1;
        if (firmware_has_signature(bytes_part(table, name, AML_NAME_SIZE), "_S5_") &&
            bytes_u8(table, name + AML_NAME_SIZE) == AML_PACKAGE &&
            read_package(bytes_from(table, package), types))
            return true;
    }
    return false;
}

#define FADT_TIMER_32BIT BIT(8)
#define FADT_HAS_RESET BIT(10)
#define FADT_HARDWARE_REDUCED BIT(20)
#define HPET_MISPLACED_ADDRESS UINT64_C(0xFED0000000000000)

enum {
    /* A generic address structure */
    ADDRESS_SPACE = 0,
    ADDRESS_BIT_WIDTH = 1,
    ADDRESS_ACCESS_SIZE = 3,
    ADDRESS_VALUE = 4,
    SPACE_MEMORY = 0,
    SPACE_PORT = 1,

    SPCR_INTERFACE = 36,
    SPCR_ADDRESS = 40,
    SPCR_BAUD_CODE = 58,
    SPCR_CLOCK = 76,
    SPCR_EXACT_BAUD = 80,
    INTERFACE_16550 = 0,
    INTERFACE_16450 = 1,
    INTERFACE_16550_BY_ADDRESS = 0x12,

    FADT_DSDT = 40,
    FADT_SMI_COMMAND = 48,
    FADT_ACPI_ENABLE = 52,
    FADT_PM1A_CONTROL = 64,
    FADT_PM1B_CONTROL = 68,
    FADT_PM_TIMER = 76,
    FADT_FLAGS = 112,
    FADT_RESET = 116,
    FADT_RESET_VALUE = 128,
    FADT_X_DSDT = 140,
    FADT_X_PM1A_CONTROL = 172,
    FADT_X_PM1B_CONTROL = 184,
    FADT_X_PM_TIMER = 208,
    FADT_SLEEP_CONTROL = 244,

    HPET_ADDRESS = 40,
    SSDT_LIMIT = 256,
};

static const uint32_t baud_of_code[] = {[3] = 9600, [4] = 19200, [6] = 57600, [7] = 115200};

/* The UARTs of AMD's chipsets have 32-bit registers, though firmware calls them 8 bits wide. */
static const uint32_t amd_uarts[] = {0xFEDC9000, 0xFEDCA000, 0xFEDCE000, 0xFEDCF000};

static struct device_register port_register(uint64_t port, unsigned width)
{
    if (!port || port > UINT16_MAX)
        return (struct device_register){0};
    return (struct device_register){REGISTER_PORT, port, width};
}

static struct device_register generic_register(struct bytes table, size_t offset, unsigned width)
{
    uint64_t address = bytes_u64(table, offset + ADDRESS_VALUE);
    uint8_t space = bytes_u8(table, offset + ADDRESS_SPACE);
    if (space == SPACE_PORT)
        return port_register(address, width);
    if (space == SPACE_MEMORY && address)
        return (struct device_register){REGISTER_MEMORY, address, width};
    return (struct device_register){0};
}

/* The FADT gives most registers twice. The newer field wins where it is usable. */
static struct device_register fadt_register(struct bytes fadt, size_t newer, size_t older,
                                            unsigned width)
{
    struct device_register found = generic_register(fadt, newer, width);
    return found.space != REGISTER_ABSENT ? found : port_register(bytes_u32(fadt, older), width);
}

/* 0 if the UART needs accesses that we cannot make. */
static unsigned memory_uart_width(struct bytes spcr, uint64_t address)
{
    unsigned access_size = bytes_u8(spcr, SPCR_ADDRESS + ADDRESS_ACCESS_SIZE);
    if (access_size)
        return access_size <= 3 ? 1u << (access_size - 1) : 0;

    for (size_t i = 0; i < COUNT_OF(amd_uarts); i++) {
        if (address == amd_uarts[i])
            return 4;
    }
    unsigned bits = bytes_u8(spcr, SPCR_ADDRESS + ADDRESS_BIT_WIDTH);
    return bits == 16 || bits == 32 ? bits / 8 : 1;
}

bool acpi_console(const struct acpi *acpi, struct uart_config *uart)
{
    struct bytes spcr = acpi_find(acpi, "SPCR", 0);
    uint8_t interface = bytes_u8(spcr, SPCR_INTERFACE);
    if (interface != INTERFACE_16550 && interface != INTERFACE_16450 &&
        interface != INTERFACE_16550_BY_ADDRESS)
        return false;

    /* Address 0 means that redirection is switched off. */
    struct device_register base = generic_register(spcr, SPCR_ADDRESS, 1);
    if (base.space == REGISTER_MEMORY)
        base.width = memory_uart_width(spcr, base.address);
    if (base.space == REGISTER_ABSENT || !base.width)
        return false;

    uint8_t revision = bytes_u8(spcr, ACPI_REVISION);
    uint8_t code = bytes_u8(spcr, SPCR_BAUD_CODE);
    *uart = (struct uart_config){
        .base = base,
        .baud = revision >= 4 ? bytes_u32(spcr, SPCR_EXACT_BAUD) : 0,
        .clock_hz = revision >= 3 ? bytes_u32(spcr, SPCR_CLOCK) : 0,
    };
    if (!uart->baud && code < COUNT_OF(baud_of_code))
        uart->baud = baud_of_code[code];
    return true;
}

struct timer_devices acpi_timers(const struct acpi *acpi)
{
    struct timer_devices timers = {0};
    struct bytes fadt = acpi_find(acpi, "FACP", 0);
    uint32_t flags = bytes_u32(fadt, FADT_FLAGS);
    if (!(flags & FADT_HARDWARE_REDUCED)) {
        timers.pm_timer = fadt_register(fadt, FADT_X_PM_TIMER, FADT_PM_TIMER, 4);
        timers.pm_timer_32bit = flags & FADT_TIMER_32BIT;
    }

    struct device_register hpet = generic_register(acpi_find(acpi, "HPET", 0), HPET_ADDRESS, 4);
    /* Some firmware writes the usual address into the upper half of the field. */
    if (hpet.address == HPET_MISPLACED_ADDRESS)
        hpet.address >>= 32;
    if (hpet.space == REGISTER_MEMORY)
        timers.hpet_address = hpet.address;
    return timers;
}

static bool find_sleep_types(const struct acpi *acpi, struct bytes fadt, uint8_t types[static 2])
{
    struct bytes dsdt = acpi_table_at(acpi, bytes_u64(fadt, FADT_X_DSDT), "DSDT");
    if (!dsdt.size)
        dsdt = acpi_table_at(acpi, bytes_u32(fadt, FADT_DSDT), "DSDT");
    if (acpi_sleep_types(dsdt, types))
        return true;

    for (unsigned skip = 0; skip < SSDT_LIMIT; skip++) {
        struct bytes ssdt = acpi_find(acpi, "SSDT", skip);
        if (!ssdt.size)
            break;
        if (acpi_sleep_types(ssdt, types))
            return true;
    }
    return false;
}

struct power_devices acpi_power(const struct acpi *acpi)
{
    struct bytes fadt = acpi_find(acpi, "FACP", 0);
    uint32_t flags = bytes_u32(fadt, FADT_FLAGS);
    struct power_devices power = {.hardware_reduced = flags & FADT_HARDWARE_REDUCED};

    if (flags & FADT_HAS_RESET && bytes_hold(fadt, FADT_RESET_VALUE, 1)) {
        power.reset = generic_register(fadt, FADT_RESET, 1);
        power.reset_value = bytes_u8(fadt, FADT_RESET_VALUE);
    }
    if (power.hardware_reduced) {
        power.sleep_control[0] = generic_register(fadt, FADT_SLEEP_CONTROL, 1);
    } else {
        power.sleep_control[0] = fadt_register(fadt, FADT_X_PM1A_CONTROL, FADT_PM1A_CONTROL, 2);
        power.sleep_control[1] = fadt_register(fadt, FADT_X_PM1B_CONTROL, FADT_PM1B_CONTROL, 2);
        power.acpi_enable = bytes_u8(fadt, FADT_ACPI_ENABLE);
        if (power.acpi_enable)
            power.smi_command_port =
                (uint16_t)port_register(bytes_u32(fadt, FADT_SMI_COMMAND), 1).address;
    }
    power.has_sleep_type = find_sleep_types(acpi, fadt, power.sleep_type);
    return power;
}
