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
