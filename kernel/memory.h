/* The boot CPU's allocator. Nothing is ever freed. */
#pragma once

#include "kernel/memory_map.h"

/* An AP starts in real mode, and pages 0xA0 to 0xBF are not valid SIPI vectors. */
#define MEMORY_REAL_MODE ((struct memory_range){PAGE_SIZE, 0xA0000})
#define MEMORY_32_BIT ((struct memory_range){MIB, 4 * GIB})

void memory_start(struct memory_map *free_pages);

/* Some BIOSes do not reserve their extended data area, which SMM may use. `start` may be 0. */
void memory_spare_bios_area(uint64_t start);

/* Page-aligned, mapped and not cleared; NULL if there is not enough. */
void *memory_try_pages(size_t size);

/* These end the boot with an error that names `purpose` if there is not enough. */
void *memory_pages(size_t size, const char *purpose);
/* Zeroed, and on cache lines of its own. */
void *memory_allocate(size_t size, const char *purpose);

/* The physical address of a page where APs can start, or 0. */
uint64_t memory_real_mode_page(void);
