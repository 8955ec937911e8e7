#include "kernel/firmware/acpi_sleep.h"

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
        if (firmware_signed(bytes_part(table, name, AML_NAME_SIZE), "_S5_") &&
            bytes_u8(table, name + AML_NAME_SIZE) == AML_PACKAGE &&
            read_package(bytes_part(table, package, table.size - package), types))
            return true;
    }
    return false;
}
