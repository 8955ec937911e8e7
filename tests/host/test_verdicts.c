/* From the series of two steps to a verdict, when a neighbour shares the core for part of them. */
#include "costs/sampler.h"
#include "kernel/lib/statistics.h"
#include "tests/support/unit.h"

enum {
    QUIET = 400,
    BUSY = 520,
};

/* The last `quiet` series take `value`. The others take 15% more, 17% more, and so on. */
static struct figure shared_core(uint64_t value, size_t quiet)
{
    struct figure figure = {.count = SERIES_LIMIT};
    for (size_t i = 0; i < SERIES_LIMIT; i++) {
        figure.series[i] = i + quiet < SERIES_LIMIT
                               ? (struct series){value * (115 + 2 * i) / 100, .gauge = BUSY}
                               : (struct series){value, .gauge = QUIET};
    }
    return figure;
}

static enum verdict by_fastest(struct figure before, struct figure after)
{
    return statistics_verdict(statistics_compare_fastest(&before, &after, true));
}

static void a_quiet_fifth_of_each_step_is_enough(void **state)
{
    (void)state;
    assert_int_equal(by_fastest(shared_core(1000, 8), shared_core(1000, 40)), VERDICT_SAME);
    assert_int_equal(by_fastest(shared_core(1000, 8), shared_core(1060, 8)), VERDICT_SLOWER);
    assert_int_equal(by_fastest(shared_core(1000, 7), shared_core(1060, 8)), VERDICT_UNSURE);
    assert_int_equal(by_fastest(shared_core(1000, 8), shared_core(1060, 7)), VERDICT_UNSURE);
}

static void a_neighbour_for_a_whole_step_is_no_change(void **state)
{
    (void)state;
    struct figure quiet = shared_core(1000, 40), busy = shared_core(1200, 0);
    assert_int_equal(by_fastest(quiet, busy), VERDICT_UNSURE);
    assert_int_equal(by_fastest(busy, quiet), VERDICT_UNSURE);
    assert_int_equal(statistics_verdict(statistics_compare_fastest(&quiet, &busy, false)),
                     VERDICT_SLOWER);
}

static void a_doubling_shows_through_any_neighbour(void **state)
{
    (void)state;
    for (size_t before = 0; before <= SERIES_LIMIT; before++) {
        for (size_t after = 0; after <= SERIES_LIMIT; after++) {
            assert_int_equal(by_fastest(shared_core(1000, before), shared_core(2000, after)),
                             VERDICT_SLOWER);
            assert_false(statistics_has_moved(
                by_fastest(shared_core(1000, before), shared_core(1000, after))));
        }
    }
}

static void one_series_that_is_too_fast_is_noise(void **state)
{
    (void)state;
    struct figure steady = shared_core(1000, 40), lucky = steady;
    lucky.series[7].value = 700;
    assert_int_equal(by_fastest(steady, lucky), VERDICT_UNSURE);
    assert_int_equal(by_fastest(lucky, steady), VERDICT_UNSURE);
}

static void a_short_step_takes_its_noise_from_all_its_series(void **state)
{
    (void)state;
    struct figure figure = shared_core(1000, 40);
    figure.count = 5;
    figure.series[0].value = 1200;
    assert_int_equal(statistics_compare_fastest(&figure, &figure, true).noise, 250);
}

static void medians_pass_over_series_that_are_too_fast(void **state)
{
    (void)state;
    struct figure before = shared_core(1000, 40), after = shared_core(1100, 40);
    after.series[3].value = after.series[9].value = 1;
    struct estimate ratio = statistics_compare_medians(&before, &after);
    assert_true(ratio.value == 1100 && ratio.noise == 0);
    for (size_t i = 0; i < SERIES_LIMIT; i++)
        after.series[i].gauge = BUSY;
    assert_int_equal(statistics_compare_medians(&before, &after).noise, 300);
}

static void a_figure_comes_from_the_quiet_series(void **state)
{
    (void)state;
    struct figure figure = shared_core(1000, 3);
    struct estimate estimate = statistics_estimate(&figure);
    assert_int_equal(estimate.value, 1000);
    assert_int_equal(estimate.noise, 1670 * UNIT / 1270 - UNIT);
}

static void the_gauge_that_counts_is_that_of_the_fastest_series(void **state)
{
    (void)state;
    struct figure before = shared_core(1000, 40), after = before;
    after.series[5] = (struct series){999, .gauge = BUSY};
    assert_int_equal(statistics_compare_fastest(&before, &after, true).noise, 301);
}

static void a_series_is_its_fastest_quarter(void **state)
{
    (void)state;
    assert_int_equal(statistics_lower_mean((uint64_t[]){90, 11, 80, 70, 10, 60, 50, 40}, 8), 10500);
    assert_int_equal(statistics_lower_mean((uint64_t[]){30, 10, 20}, 3), 10000);
}

static void a_refill_is_judged_by_its_whole_walk(void **state)
{
    (void)state;
    static const struct probe table[] = {{.subtracts_warm = true}};
    static struct costs before, after;
    before.of[0] = (struct cost){.cycles = shared_core(10, 40), .whole = shared_core(1000, 40)};
    after.of[0] = (struct cost){.cycles = shared_core(20, 40), .whole = shared_core(1010, 40)};
    assert_int_equal(statistics_verdict(sampler_compare(table, 0, &before, &after)), VERDICT_SAME);
    after.of[0] = (struct cost){.cycles = shared_core(510, 40), .whole = shared_core(1500, 40)};
    assert_int_equal(sampler_compare(table, 0, &before, &after).value, 1500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quiet_fifth_of_each_step_is_enough),
        cmocka_unit_test(a_neighbour_for_a_whole_step_is_no_change),
        cmocka_unit_test(a_doubling_shows_through_any_neighbour),
        cmocka_unit_test(one_series_that_is_too_fast_is_noise),
        cmocka_unit_test(a_short_step_takes_its_noise_from_all_its_series),
        cmocka_unit_test(medians_pass_over_series_that_are_too_fast),
        cmocka_unit_test(a_figure_comes_from_the_quiet_series),
        cmocka_unit_test(the_gauge_that_counts_is_that_of_the_fastest_series),
        cmocka_unit_test(a_series_is_its_fastest_quarter),
        cmocka_unit_test(a_refill_is_judged_by_its_whole_walk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
