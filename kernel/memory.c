/* The map of free pages, and the allocator that takes from it. */
#include "kernel/memory.h"

#include "kernel/cpu/paging.h"
#include "kernel/ending.h"
#include "kernel/lib/string.h"
#include "kernel/log.h"

/* The most that x86-64 can address. */
#define ADDRESS_LIMIT BIT(52)

static uint64_t end_of(uint64_t start, uint64_t size)
{
    return smaller(start, ADDRESS_LIMIT) + smaller(size, ADDRESS_LIMIT);
}

/* Memory below 1 MiB is small, but APs cannot start without it. */
static uint64_t worth(struct memory_range range)
{
    return range.start < MIB ? UINT64_MAX : range.end - range.start;
}

static void insert(struct memory_map *map, struct memory_range range)
{
    if (range.start >= range.end)
        return;
    if (map->count < COUNT_OF(map->ranges)) {
        map->ranges[map->count++] = range;
        return;
    }
    struct memory_range *least = &range;
    for (size_t i = 0; i < map->count; i++) {
        if (worth(map->ranges[i]) < worth(*least))
            least = &map->ranges[i];
    }
    *least = range;
}

void memory_map_remove(struct memory_map *map, uint64_t start, uint64_t size)
{
    if (!size)
        return;
    uint64_t end = align_up(end_of(start, size), PAGE_SIZE);
    start = align_down(start, PAGE_SIZE);
    for (size_t i = 0; i < map->count;) {
        struct memory_range range = map->ranges[i];
        if (range.end <= start || range.start >= end) {
            i++;
            continue;
        }
        map->ranges[i] = map->ranges[--map->count];
        insert(map, (struct memory_range){range.start, start});
        insert(map, (struct memory_range){end, range.end});
    }
}

void memory_map_add(struct memory_map *map, uint64_t start, uint64_t size)
{
    if (start >= ADDRESS_LIMIT)
        return;
    /* Firmware's entries may overlap, and no page may be handed out twice. */
    memory_map_remove(map, start, size);
    uint64_t end = smaller(end_of(start, size), ADDRESS_LIMIT);
    insert(map, (struct memory_range){align_up(start, PAGE_SIZE), align_down(end, PAGE_SIZE)});
}

uint64_t memory_map_take(struct memory_map *map, uint64_t size, struct memory_range bounds)
{
    if (size > ADDRESS_LIMIT)
        return 0;
    size = align_up(size, PAGE_SIZE);
    uint64_t best = 0;
    for (size_t i = 0; i < map->count; i++) {
        uint64_t start = larger(map->ranges[i].start, bounds.start);
        uint64_t end = smaller(map->ranges[i].end, bounds.end);
        if (end >= start + size)
            best = larger(best, end - size);
    }
    if (best)
        memory_map_remove(map, best, size);
    return best;
}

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

void *memory_try_pages(size_t size)
{
    /* Low addresses first: they belong to the boot CPU's package. */
    uint64_t address = memory_map_take(free_map, size, MEMORY_32_BIT);
    if (!address)
        address = memory_map_take(free_map, size, (struct memory_range){MIB, PAGING_LIMIT});
    return address ? paging_map(address, size) : NULL;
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
