/*
 * Identity-mapped page tables, filled on demand, so that nothing but RAM and known devices can be
 * touched, even speculatively. Only the boot CPU maps, and never inside the window.
 */
#pragma once

#include "kernel/memory.h"

#define PAGING_POOL_SIZE (2 * MIB)
/* Addresses from here on are never mapped one to one. */
#define PAGING_LIMIT BIT(46)

/* Leaves the loader's tables. The pool lies below 4 GiB, where an AP can reach it, or is {0}. */
void paging_start(struct memory_range pool, struct memory_range image);

/* Cached; NULL on failure. Anything under 2 MiB gets 4 KiB pages. */
void *paging_map(uint64_t address, uint64_t size);
bool paging_map_device(uint64_t address, uint64_t size);

/* Where ring 3 can run `code`; 0 on failure. There is one such page in a boot. */
uint64_t paging_alias_for_user(const void *code);

/* A physical_reader. It reaches the first page too, which is otherwise left to catch NULL. */
struct bytes paging_read(uint64_t address, size_t size);
