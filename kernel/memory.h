/* Free physical pages, and the boot CPU's allocator. Nothing is ever freed. */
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

/* An AP starts in real mode, and pages 0xA0 to 0xBF are not valid SIPI vectors. */
#define MEMORY_REAL_MODE ((struct memory_range){PAGE_SIZE, 0xA0000})
#define MEMORY_32_BIT ((struct memory_range){MIB, 4 * GIB})

void memory_start(struct memory_map *free_pages);

/* Some BIOSes do not reserve their extended data area, which SMM may use. `start` may be 0. */
void memory_reserve_bios_area(uint64_t start);

/* Page-aligned, mapped and not cleared; NULL if there is not enough. */
void *memory_try_pages(size_t size);
void *memory_try_pages_within(size_t size, struct memory_range bounds);

/* These end the boot with an error that names `purpose` if there is not enough. */
void *memory_pages(size_t size, const char *purpose);
/* Zeroed, and on cache lines of its own. */
void *memory_allocate(size_t size, const char *purpose);

/* The physical address of a page where APs can start, or 0. */
uint64_t memory_real_mode_page(void);
