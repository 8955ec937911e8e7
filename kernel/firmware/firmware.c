/* Signatures, checksums and searches, for the readers of firmware's tables. */
#include "kernel/firmware/firmware.h"

#include "kernel/lib/string.h"

#define PHYSICAL_LIMIT BIT(52)

enum {
    EBDA_SEGMENT_POINTER = 0x40E,
    BIOS_DATA_END = 0x500,
    VIDEO_MEMORY_START = 0xA0000,
};

struct bytes firmware_read(physical_reader read, uint64_t address, size_t size)
{
    if (size == 0 || address >= PHYSICAL_LIMIT || size > PHYSICAL_LIMIT - address)
        return (struct bytes){0};
    return read(address, size);
}

bool firmware_has_signature(struct bytes range, const char *signature)
{
    struct bytes head = bytes_part(range, 0, strlen(signature));
    return head.size && memcmp(head.data, signature, head.size) == 0;
}

bool firmware_checksum_ok(struct bytes range, size_t size)
{
    struct bytes part = bytes_part(range, 0, size);
    uint8_t sum = 0;
    for (size_t i = 0; i < part.size; i++)
        sum += part.data[i];
    return part.size && sum == 0;
}

uint64_t firmware_ebda(physical_reader read)
{
    uint64_t address = (uint64_t)bytes_u16(read(EBDA_SEGMENT_POINTER, 2), 0) << 4;
    return address >= BIOS_DATA_END && address < VIDEO_MEMORY_START ? address : 0;
}

uint64_t firmware_search(physical_reader read, uint64_t start, size_t size,
                         bool (*accept)(struct bytes candidate))
{
    struct bytes area = firmware_read(read, start, size);
    for (size_t offset = start ? 0 : FIRMWARE_SEARCH_STEP; offset < area.size;
         offset += FIRMWARE_SEARCH_STEP) {
        if (accept(bytes_from(area, offset)))
            return start + offset;
    }
    return 0;
}

void firmware_copy_name(char *name, size_t capacity, struct bytes source)
{
    size_t offset = 0;
    while (bytes_u8(source, offset) == ' ')
        offset++;

    size_t length = 0;
    for (; length + 1 < capacity && bytes_u8(source, offset); offset++) {
        uint8_t byte = bytes_u8(source, offset);
        name[length++] = (char)(byte >= ' ' && byte <= '~' ? byte : '?');
    }
    while (length && name[length - 1] == ' ')
        length--;
    name[length] = '\0';
}
