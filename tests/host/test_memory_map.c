#include <stdlib.h>

#include "kernel/memory.h"
#include "tests/support/unit.h"

#define ANYWHERE ((struct memory_range){PAGE_SIZE, UINT64_MAX})

static void the_highest_fit_is_taken(void **state)
{
    (void)state;
    struct memory_map map = {0};
    memory_map_add(&map, 0, 639 * KIB);
    memory_map_add(&map, 3 * GIB, 2 * GIB);
    assert_int_equal(memory_map_take(&map, 1, MEMORY_32_BIT), 4 * GIB - PAGE_SIZE);
    assert_int_equal(memory_map_take(&map, GIB, MEMORY_32_BIT), 0);
    assert_int_equal(memory_map_take(&map, GIB, ANYWHERE), 4 * GIB);
    assert_int_equal(memory_map_take(&map, PAGE_SIZE, MEMORY_REAL_MODE), 632 * KIB);
}

static void sizes_cannot_wrap(void **state)
{
    (void)state;
    struct memory_map map = {0};
    memory_map_add(&map, UINT64_MAX - MIB, 4 * MIB);
    assert_int_equal(map.count, 0);
    memory_map_add(&map, GIB, UINT64_MAX);
    assert_int_equal(memory_map_take(&map, UINT64_MAX, ANYWHERE), 0);
    memory_map_remove(&map, 2 * GIB, UINT64_MAX);
    assert_int_equal(memory_map_take(&map, GIB, ANYWHERE), GIB);
    assert_int_equal(map.count, 0);
}

static void a_full_map_keeps_low_memory_and_large_ranges(void **state)
{
    (void)state;
    struct memory_map map = {0};
    for (uint64_t i = 1; i <= 300; i++)
        memory_map_add(&map, i * GIB, i * MIB);
    memory_map_add(&map, PAGE_SIZE, PAGE_SIZE);
    memory_map_add(&map, 400 * GIB, 400 * MIB);
    assert_int_equal(memory_map_take(&map, PAGE_SIZE, MEMORY_REAL_MODE), PAGE_SIZE);
    assert_int_equal(memory_map_take(&map, 400 * MIB, ANYWHERE), 400 * GIB);
    assert_int_equal(memory_map_take(&map, 300 * MIB, ANYWHERE), 300 * GIB);
}

enum {
    PAGES = 256,
};

/* Adding frees only whole pages; a page that either call touches in part is not free. */
static void change_at_random(struct memory_map *map, bool is_free[PAGES], unsigned *seed)
{
    uint64_t start = PAGE_SIZE + (uint64_t)rand_r(seed) % (200 * PAGE_SIZE);
    uint64_t end = start + 1 + (uint64_t)rand_r(seed) % (40 * PAGE_SIZE);
    bool adds = rand_r(seed) % 3;
    (adds ? memory_map_add : memory_map_remove)(map, start, end - start);
    for (uint64_t page = align_down(start, PAGE_SIZE); page < end; page += PAGE_SIZE)
        is_free[page / PAGE_SIZE] = adds && page >= start && page + PAGE_SIZE <= end;
}

static void each_free_page_is_handed_out_once(void **state)
{
    (void)state;
    for (unsigned round = 0; round < 200; round++) {
        struct memory_map map = {0};
        bool is_free[PAGES] = {0};
        unsigned seed = round;
        for (unsigned step = 0; step < 30; step++)
            change_at_random(&map, is_free, &seed);
        for (size_t page = PAGES; page--;) {
            if (is_free[page])
                assert_int_equal(memory_map_take(&map, PAGE_SIZE, ANYWHERE), page * PAGE_SIZE);
        }
        assert_int_equal(map.count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_highest_fit_is_taken),
        cmocka_unit_test(sizes_cannot_wrap),
        cmocka_unit_test(a_full_map_keeps_low_memory_and_large_ranges),
        cmocka_unit_test(each_free_page_is_handed_out_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
