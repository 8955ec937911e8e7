#include "tests/support/boot_information.h"

#include <string.h>

/* The hole comes first, so a parser that goes by order would hand it out. */
static const uint64_t ranges[][3] = {
    {LOADER_HOLE, LOADER_HOLE_SIZE, 2},
    {0, 639 * KIB, 1},
    {MIB, 127 * MIB, 1},
};

static const struct {
    uint32_t start, end;
    char name[12];
} module = {LOADER_MODULE, LOADER_MODULE + LOADER_MODULE_SIZE, "update.bin"};

static uint32_t append(struct table *image, const void *data, size_t size)
{
    table_append(image, data, size);
    return (uint32_t)(LOADER_BASE + image->size - size);
}

void loader_multiboot_1(struct table *image, const char *command_line)
{
    image->size = 0;
    append(image, (uint8_t[116]){0}, 116);
    table_set(image, 0, 4, BIT(2) | BIT(3) | BIT(6));

    uint32_t name = append(image, module.name, sizeof(module.name));
    table_set(image, 20, 4, 1);
    table_set(image, 24, 4, append(image, (uint32_t[]){module.start, module.end, name, 0}, 16));

    table_set(image, 44, 4, COUNT_OF(ranges) * 24);
    table_set(image, 48, 4, LOADER_BASE + image->size);
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        append(image, &(uint32_t){20}, 4);
        append(image, ranges[i], 20);
    }
    table_set(image, 16, 4, append(image, command_line, strlen(command_line) + 1));
}

size_t loader_tag(struct table *image, uint32_t type, const void *body, size_t size)
{
    image->size -= 8;
    append(image, (uint32_t[]){type, (uint32_t)(8 + size)}, 8);
    size_t offset = append(image, body, size) - LOADER_BASE;
    append(image, (uint8_t[8]){0}, align_up(size, 8) - size);
    append(image, (uint32_t[]){0, 8}, 8);
    table_set(image, 0, 4, image->size);
    return offset;
}

void loader_multiboot_2(struct table *image, const char *command_line)
{
    image->size = 0;
    append(image, (uint32_t[]){16, 0, 0, 8}, 16);
    loader_tag(image, 1, command_line, strlen(command_line) + 1);
    loader_tag(image, 3, &module, sizeof(module));

    uint64_t map[1 + sizeof(ranges) / 8] = {sizeof(ranges[0])};
    memcpy(map + 1, ranges, sizeof(ranges));
    loader_tag(image, 6, map, sizeof(map));
}

static void set_e820(struct table *image, size_t offset, uint64_t base, uint64_t size,
                     uint32_t type)
{
    table_set(image, offset, 8, base);
    table_set(image, offset + 8, 8, size);
    table_set(image, offset + 16, 4, type);
}

void loader_linux(struct table *image, const char *command_line)
{
    enum {
        MORE_E820 = 4096,
        EFI_DATA = MORE_E820 + 40,
        LINE = EFI_DATA + 112,
    };
    memset(image->data, 0, LINE);
    image->size = LINE;
    table_append(image, command_line, strlen(command_line) + 1);
    memcpy(image->data + 0x202, "HdrS", 4);
    table_set(image, 0x228, 4, LOADER_BASE + LINE);
    table_set(image, 0x70, 8, 0x7FB7E014);
    table_set(image, 0x218, 4, 0x1000);
    table_set(image, 0xC0, 4, 1);
    table_set(image, 0x21C, 4, 5000);

    table_set(image, 0x1E8, 1, 2);
    set_e820(image, 0x2D0, 64 * MIB, MIB, 2);
    set_e820(image, 0x2D0 + 20, MIB, 127 * MIB, 1);
    table_set(image, 0x250, 8, LOADER_BASE + MORE_E820);
    table_set(image, MORE_E820, 8, LOADER_BASE + EFI_DATA);
    table_set(image, MORE_E820 + 8, 4, 1);
    table_set(image, MORE_E820 + 12, 4, 20);
    set_e820(image, MORE_E820 + 16, 4 * GIB, GIB, 1);

    memcpy(image->data + 0x1C0, "EL64", 4);
    table_set(image, 0x1C4, 4, 0x7F9EC018);
    table_set(image, EFI_DATA + 8, 4, 4);
    table_set(image, EFI_DATA + 12, 4, 96);
    table_set(image, EFI_DATA + 16 + 16, 8, 0x7F9EBC98);
    table_set(image, EFI_DATA + 16 + 24, 8, 0x7F922000);
}
