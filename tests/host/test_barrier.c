/* How CPUs are sorted into the barrier's groups. */
#include "kernel/lib/bytes.h"
#include "kernel/memory.h"
#include "smp/barrier.h"
#include "tests/support/unit.h"

enum {
    PER_PACKAGE = BARRIER_GROUP_LIMIT + 3,
    THREADS = 2 * PER_PACKAGE,
};

/* In place of the kernel's, which need a machine. */
struct cpus cpus;

void *memory_allocate(size_t size, const char *purpose)
{
    (void)purpose;
    static CACHE_ALIGNED uint8_t heap[16 * KIB];
    static size_t used;
    void *block = heap + used;
    used += align_up(size, _Alignof(struct barrier_group));
    assert_true(used <= sizeof(heap));
    return block;
}

static void a_group_is_small_and_within_a_package(void **state)
{
    (void)state;
    static struct cpu all[THREADS], *by_topology[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        all[i].index = i;
        all[i].topology.key[LEVEL_PACKAGE] = i / PER_PACKAGE;
        by_topology[i] = &all[i];
    }
    cpus = (struct cpus){all, THREADS, all, by_topology, .threads = THREADS, .packages = 2};
    struct barrier barrier = {0};
    barrier_create(&barrier);
    assert_int_equal(barrier.group_count, 4);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(barrier.group_of[i] - barrier.groups,
                         i / PER_PACKAGE * 2 + i % PER_PACKAGE / BARRIER_GROUP_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_group_is_small_and_within_a_package)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
