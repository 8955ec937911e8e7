/* A set of free physical pages, kept as ranges. */
#include "kernel/memory.h"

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
