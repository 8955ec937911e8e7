/* A set of free physical pages. */
#pragma once

#include "kernel/lib/bytes.h"

#define PAGE_SIZE (4 * KIB)

struct memory_range {
    uint64_t start, end;
};

/* When it is full, the smallest range is forgotten, which wastes memory but is safe. */
struct memory_map {
    struct memory_range ranges[256];
    size_t count;
};

void memory_map_add(struct memory_map *map, uint64_t start, uint64_t size);
void memory_map_remove(struct memory_map *map, uint64_t start, uint64_t size);

/* Removes the highest run of pages that lies within `bounds`, and gives its address, or 0. */
uint64_t memory_map_take(struct memory_map *map, uint64_t size, struct memory_range bounds);
