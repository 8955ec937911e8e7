/* The boot CPU's allocator, which takes from the map of free pages. */
#include "kernel/memory.h"

#include "kernel/cpu/paging.h"
#include "kernel/ending.h"
#include "kernel/lib/string.h"
#include "kernel/log.h"

#define SMALL_ALIGNMENT 128
#define SMALL_CHUNK (64 * KIB)
#define LOWEST_BIOS_AREA (128 * KIB)

static struct memory_map *free_map;

void memory_start(struct memory_map *free_pages)
{
    free_map = free_pages;
}

void memory_reserve_bios_area(uint64_t start)
{
    uint64_t end = MEMORY_REAL_MODE.end;
    if (start < LOWEST_BIOS_AREA || start > end - PAGE_SIZE)
        start = end - PAGE_SIZE;
    memory_map_remove(free_map, start, end - start);
}

void *memory_try_pages_within(size_t size, struct memory_range bounds)
{
    bounds = (struct memory_range){larger(bounds.start, MIB), smaller(bounds.end, PAGING_LIMIT)};
    uint64_t address = bounds.start < bounds.end ? memory_map_take(free_map, size, bounds) : 0;
    return address ? paging_map(address, size) : NULL;
}

void *memory_try_pages(size_t size)
{
    /* Low addresses first: they belong to the boot CPU's package. */
    void *pages = memory_try_pages_within(size, MEMORY_32_BIT);
    return pages ? pages : memory_try_pages_within(size, (struct memory_range){0, PAGING_LIMIT});
}

void *memory_pages(size_t size, const char *purpose)
{
    void *pages = memory_try_pages(larger(size, 1));
    if (!pages) {
        log_error("memory", "there is not enough memory for %s: %lu KiB are needed", purpose,
                  align_up(size, KIB) / KIB);
        ending_abort();
    }
    return pages;
}

void *memory_allocate(size_t size, const char *purpose)
{
    static uint8_t *chunk;
    static size_t left;

    size = align_up(larger(size, 1), SMALL_ALIGNMENT);
    if (size > SMALL_CHUNK / 4)
        return memset(memory_pages(size, purpose), 0, size);
    if (!chunk || size > left) {
        chunk = memory_pages(SMALL_CHUNK, purpose);
        left = SMALL_CHUNK;
    }
    left -= size;
    return memset(chunk + left, 0, size);
}

uint64_t memory_real_mode_page(void)
{
    return memory_map_take(free_map, PAGE_SIZE, MEMORY_REAL_MODE);
}
