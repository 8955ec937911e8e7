#include "kernel/lib/bytes.h"
#include "smp/strategy.h"
#include "tests/support/unit.h"

enum {
    THREADS = 9,
    CORES = 6,
};

/* Two packages of three cores, some with a second thread. */
static void build_machine(void)
{
    static const uint32_t core_of[THREADS] = {0, 0, 1, 1, 2, 3, 3, 4, 5};
    static struct cpu all[THREADS];
    static struct cpu *by_topology[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        for (enum topology_level level = LEVEL_CORE; level < LEVEL_PACKAGE; level++)
            all[i].topology.key[level] = core_of[i];
        all[i].topology.key[LEVEL_PACKAGE] = core_of[i] / 3;
        by_topology[i] = &all[i];
    }
    cpus.by_topology = by_topology;
    cpus.threads = THREADS;
}

static void each_thread_follows_the_right_one(void **state)
{
    (void)state;
    static const struct {
        enum strategy_name name;
        uint32_t width;
        enum topology_level reach;
        const char *predecessors; /* a position for each position, or - for no one */
    } rows[] = {
        {STRATEGY_PARALLEL, 0, LEVEL_CORE, "-0-2--5--"},
        {STRATEGY_SERIAL, 0, LEVEL_CORE, "-01234567"},
        {STRATEGY_LEAD, 0, LEVEL_CORE, "-01211511"},
        {STRATEGY_PACKAGE, 0, LEVEL_CORE, "-0123-567"},
        {STRATEGY_PARALLEL, 2, LEVEL_CORE, "-0-213546"},
        {STRATEGY_SERIAL, 2, LEVEL_CORE, "-0-213546"},
        {STRATEGY_LEAD, 3, LEVEL_CORE, "-01211534"},
        {STRATEGY_PACKAGE, 2, LEVEL_CORE, "-0-21-5-6"},
        {STRATEGY_PARALLEL, 0, LEVEL_PACKAGE, "-0121-566"},
        {STRATEGY_PARALLEL, 2, LEVEL_PACKAGE, "-0123-567"},
        {STRATEGY_LEAD, 0, LEVEL_PACKAGE, "-01214566"},
        {STRATEGY_SERIAL, 0, LEVEL_PACKAGE, "-01234567"},
        {STRATEGY_PARALLEL, 0, LEVEL_SYSTEM, "-01211511"},
        {STRATEGY_PACKAGE, 0, LEVEL_SYSTEM, "-01234567"},
    };
    build_machine();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct strategy strategy = strategy_for(rows[i].name, rows[i].width);
        strategy.reach = rows[i].reach;
        struct turn turns[THREADS];
        size_t scratch[CORES];
        strategy_order(&strategy, turns, scratch);

        char found[THREADS + 1] = "";
        for (size_t position = 0; position < THREADS; position++) {
            size_t before = turns[position].predecessor;
            assert_int_equal(turns[position].peer, STRATEGY_NONE);
            found[position] = (char)(before == STRATEGY_NONE ? '-' : '0' + before);
        }
        assert_string_equal(found, rows[i].predecessors);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_thread_follows_the_right_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
