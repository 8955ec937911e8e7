/* No cache line is fought over by the whole machine while the freeze is being timed. */
#include <stdatomic.h>

#include "kernel/cpu/percpu.h"
#include "tests/contention/counts.h"
#include "tests/fake/scenario.h"

enum {
    CPUS = 2048,
    /* What docs/performance.md states, so not derived from the barrier's own constants. */
    GROUP_SIZE = 32,
    MOST_WRITERS = 192,
    /* The boot CPU gives the first and last signal, and the last arriver each of two others. */
    SIGNAL_WRITERS = 3,
};

static struct counts count(const char *name, struct fake_machine machine)
{
    counts_begin();
    scenario_boot(
        &(struct scenario){.machine = machine, .loads = machine.packages * machine.cores});
    struct counts counts = counts_end();
    print_message("%s: %zu lines; most CPUs on one line: %u modify it atomically, %u write it, "
                  "%u write a polled one\n",
                  name, counts.lines, counts.cpus[ACCESS_MODIFY], counts.cpus[ACCESS_WRITE],
                  counts.writers_of_a_polled_line);
    return counts;
}

static void assert_spread_out(struct counts counts)
{
    assert_true(counts.lines > CPUS);
    assert_in_range(counts.cpus[ACCESS_MODIFY], GROUP_SIZE, MOST_WRITERS);
    assert_in_range(counts.cpus[ACCESS_WRITE], GROUP_SIZE, MOST_WRITERS);
    assert_in_range(counts.writers_of_a_polled_line, 1, SIGNAL_WRITERS);
}

static void one_package(void **state)
{
    (void)state;
    assert_spread_out(
        count("2048 CPUs in 1 package, parallel",
              (struct fake_machine){UPDATE, .packages = 1, .cores = 1024, .seed = 1}));
}

static void eight_packages(void **state)
{
    (void)state;
    assert_spread_out(
        count("2048 CPUs in 8 packages, width=256",
              (struct fake_machine){"width=256", UPDATE, .packages = 8, .cores = 128, .seed = 1}));
}

/* Runs at every CPUID, which each thread's read-back includes. */
static void use_one_counter(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)leaf;
    (void)subleaf;
    (void)answer;
    static CACHE_ALIGNED atomic_uint arrivals;
    atomic_fetch_add(&arrivals, 1);
    assert_true(atomic_load(&arrivals));
}

static void a_shared_counter_is_noticed(void **state)
{
    (void)state;
    struct counts counts =
        count("128 CPUs and a planted counter",
              (struct fake_machine){UPDATE, .packages = 2, .cores = 32, .cpuid = use_one_counter});
    assert_int_equal(counts.cpus[ACCESS_MODIFY], 128);
    assert_int_equal(counts.writers_of_a_polled_line, 128);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_package),
        cmocka_unit_test(eight_packages),
        cmocka_unit_test(a_shared_counter_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
