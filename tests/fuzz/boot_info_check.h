/* What must hold of `info`, whatever a loader has passed. For a program that includes this once. */
#pragma once

#include <assert.h>
#include <string.h>

#include "boot/boot_info.h"
#include "kernel/cpu/paging.h"

static struct boot_info info;

static void clear_info(void)
{
    memset(&info, 0, sizeof(info));
    info.image = (struct memory_range){2 * MIB, 3 * MIB};
}

static bool overlaps(struct memory_range range, uint64_t start, uint64_t size)
{
    return size && start < range.end && range.start < start + size;
}

static void check_unused(struct memory_range range)
{
    assert(range.start < range.end && (range.start | range.end) % PAGE_SIZE == 0);
    assert(!overlaps(range, info.image.start, info.image.end - info.image.start));
    for (size_t i = 0; i < info.module_count; i++) {
        assert(!overlaps(range, info.modules[i].address, info.modules[i].size));
        assert(!overlaps(range, info.modules[i].name_address, info.modules[i].name_length));
    }
}

static void check_info(void)
{
    assert(strnlen(info.options, sizeof(info.options)) < sizeof(info.options));
    assert(!info.problem_code == !info.problem[0]);

    uint64_t pool = info.page_table_pool;
    if (pool)
        check_unused((struct memory_range){pool, pool + PAGING_POOL_SIZE});
    for (size_t i = 0; i < info.free_memory.count; i++) {
        struct memory_range range = info.free_memory.ranges[i];
        check_unused(range);
        assert(!pool || !overlaps(range, pool, PAGING_POOL_SIZE));
        for (size_t j = 0; j < i; j++)
            assert(!overlaps(info.free_memory.ranges[j], range.start, range.end - range.start));
    }
}
