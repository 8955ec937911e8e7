/* From the series of two steps to a verdict, when a neighbour shares the core for part of them. */
#include "kernel/lib/statistics.h"
#include "tests/support/unit.h"

enum {
    ROUNDS = 40,
    QUIET = 400,
    BUSY = 520,
};

/* The last `quiet` series take `value`. The others take 15% more, 17% more, and so on. */
static struct reading shared_core(uint64_t value, size_t quiet)
{
    struct figure figure = {0};
    for (size_t i = 0; i < ROUNDS; i++) {
        statistics_add(&figure, i + quiet < ROUNDS
                                    ? (struct series){value * (115 + 2 * i) / 100, BUSY}
                                    : (struct series){value, QUIET});
    }
    return statistics_read(&figure);
}

static enum verdict verdict_on(struct reading before, struct reading after)
{
    return statistics_verdict(statistics_compare(before, after));
}

static void a_quiet_fifth_of_each_step_is_enough(void **state)
{
    (void)state;
    assert_int_equal(verdict_on(shared_core(1000, 8), shared_core(1000, 40)), VERDICT_SAME);
    assert_int_equal(verdict_on(shared_core(1000, 8), shared_core(1060, 8)), VERDICT_SLOWER);
    assert_int_equal(verdict_on(shared_core(1000, 7), shared_core(1060, 8)), VERDICT_UNSURE);
    assert_int_equal(verdict_on(shared_core(1000, 8), shared_core(1060, 7)), VERDICT_UNSURE);
}

static void no_neighbour_is_a_change_and_none_hides_a_fourfold_one(void **state)
{
    (void)state;
    for (size_t before = 0; before <= ROUNDS; before++) {
        for (size_t after = 0; after <= ROUNDS; after++) {
            struct reading old = shared_core(1000, before);
            assert_int_equal(verdict_on(old, shared_core(4000, after)), VERDICT_SLOWER);
            assert_false(statistics_has_moved(verdict_on(old, shared_core(1000, after))));
        }
    }
}

static void a_slow_chain_feels_a_neighbour_least(void **state)
{
    (void)state;
    struct reading quiet = {3000, 0, QUIET, 0, true}, busy = {3000, 0, BUSY, 0, true};
    assert_int_equal(statistics_compare(quiet, busy).noise, 260);
    quiet.value = 1000;
    assert_int_equal(statistics_compare(quiet, busy).noise, 1040);
}

static void cycles_outside_the_core_take_in_the_clock(void **state)
{
    (void)state;
    struct reading slow = {3000, 10, QUIET, 1200, false}, fast = {3600, 20, QUIET, 1000, false};
    assert_int_equal(statistics_compare(slow, fast).noise, 220);
}

static void one_odd_series_of_five_is_passed_over(void **state)
{
    (void)state;
    struct figure figure = {{{700, 1}, {1000, 1}, {1010, 1}, {1020, 1}, {1400, 1}}, .count = 5};
    struct reading reading = statistics_read(&figure);
    assert_true(reading.value == 1010 && reading.noise == 20);
    figure.count = 3;
    assert_int_equal(statistics_read(&figure).noise, 442);
}

static void what_waits_on_memory_keeps_its_fastest_series(void **state)
{
    (void)state;
    struct figure figure = {.prefers_fast = true};
    for (uint64_t i = 0; i < ROUNDS; i++)
        statistics_add(&figure, (struct series){i % 4 ? 2000 : 1000, QUIET + !(i % 4)});
    assert_int_equal(statistics_read(&figure).value, 1000);
}

/* An LFENCE on Zen 3, where a neighbour slowed the reference and the gauge, but not the fence. */
static void a_disturbed_reference_makes_no_series_fast(void **state)
{
    (void)state;
    struct figure figure = {.prefers_fast = true};
    for (size_t i = 0; i < ROUNDS; i++)
        statistics_add(&figure, i % 2 ? (struct series){7546, 572} : (struct series){10200, 455});
    assert_int_equal(statistics_read(&figure).value, 10200);
}

static void a_series_is_its_fastest_quarter(void **state)
{
    (void)state;
    assert_int_equal(statistics_lower_mean((uint64_t[]){90, 11, 80, 70, 10, 60, 50, 40}, 8), 10500);
    assert_int_equal(statistics_lower_mean((uint64_t[]){30, 10, 20}, 3), 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quiet_fifth_of_each_step_is_enough),
        cmocka_unit_test(no_neighbour_is_a_change_and_none_hides_a_fourfold_one),
        cmocka_unit_test(a_slow_chain_feels_a_neighbour_least),
        cmocka_unit_test(cycles_outside_the_core_take_in_the_clock),
        cmocka_unit_test(one_odd_series_of_five_is_passed_over),
        cmocka_unit_test(what_waits_on_memory_keeps_its_fastest_series),
        cmocka_unit_test(a_disturbed_reference_makes_no_series_fast),
        cmocka_unit_test(a_series_is_its_fastest_quarter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
