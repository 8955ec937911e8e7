#include "tests/support/physical_memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct block {
    struct block *older;
    uint64_t address;
    size_t size;
    uint8_t data[];
};

static struct block *mapped, *copies;
static size_t largest_read;

static struct block *push_block(struct block **list, uint64_t address, size_t size)
{
    struct block *block = calloc(1, sizeof(*block) + size);
    assert(block);
    *block = (struct block){*list, address, size};
    *list = block;
    return block;
}

static void free_blocks(struct block **list)
{
    while (*list) {
        struct block *block = *list;
        *list = block->older;
        free(block);
    }
}

void physical_memory_clear(void)
{
    free_blocks(&mapped);
    free_blocks(&copies);
    largest_read = 0;
}

static void copy_overlap(struct block *to, const struct block *from)
{
    uint64_t start = larger(to->address, from->address);
    uint64_t end = smaller(to->address + to->size, from->address + from->size);
    if (start < end)
        memcpy(to->data + (start - to->address), from->data + (start - from->address), end - start);
}

void physical_memory_put(uint64_t address, const void *data, size_t size)
{
    struct block *block = push_block(&mapped, address, size);
    if (data)
        memcpy(block->data, data, size);
    for (struct block *older = block->older; older; older = older->older)
        copy_overlap(older, block);
}

struct bytes physical_memory_read(uint64_t address, size_t size)
{
    largest_read = larger(largest_read, size);
    for (const struct block *block = mapped; block; block = block->older) {
        struct bytes whole = {block->data, block->size};
        if (address >= block->address && bytes_hold(whole, address - block->address, size)) {
            struct block *copy = push_block(&copies, address, size);
            copy_overlap(copy, block);
            return (struct bytes){copy->data, size};
        }
    }
    return (struct bytes){0};
}

size_t physical_memory_largest_read(void)
{
    return largest_read;
}
