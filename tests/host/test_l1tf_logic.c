/* Percentiles, the crossover, adaptive's hysteresis, and the shape of the workloads. */
#include <stdlib.h>

#include "costs/l1tf/adaptive.h"
#include "costs/l1tf/policy.h"
#include "costs/l1tf/workload.h"
#include "kernel/lib/bytes.h"
#include "kernel/lib/statistics.h"
#include "tests/support/unit.h"

static void percentiles_are_by_nearest_rank_less_the_overhead(void **state)
{
    (void)state;
    static uint64_t samples[1000];
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        samples[i] = 101 + i * 337 % 1000;
    struct spread spread = statistics_spread(samples, COUNT_OF(samples), 100);
    assert_int_equal(spread.min, 1);
    assert_int_equal(spread.median, 500);
    assert_int_equal(spread.p99, 990);
    assert_int_equal(spread.samples, 1000);
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        assert_int_equal(samples[i], 101 + i);
}

static void few_samples_and_a_large_overhead_stay_in_range(void **state)
{
    (void)state;
    struct spread one = statistics_spread((uint64_t[]){7}, 1, 0);
    assert_true(one.min == 7 && one.median == 7 && one.p99 == 7);
    struct spread five = statistics_spread((uint64_t[]){UINT64_MAX, 30, 10, 40, 20}, 5, 25);
    assert_true(five.min == 0 && five.median == 5 && five.p99 == UINT64_MAX - 25);
}

/* A second of work at 3 GHz takes gang 1 + rate * 3 us, and smt-off 1.4 + rate * 1 us. */
static struct rate_point modelled(uint64_t rate, uint64_t parts_of_a_second)
{
    return (struct rate_point){rate, 300000000 / parts_of_a_second,
                               (3000000000 + rate * 9000) / parts_of_a_second,
                               (4200000000 + rate * 3000) / parts_of_a_second};
}

static void the_crossover_is_exact_for_a_fixed_cost_per_exit(void **state)
{
    (void)state;
    const struct rate_point points[] = {modelled(1000, 100), modelled(100000, 100),
                                        modelled(1000000, 500), modelled(300000000, 150000)};
    assert_in_range(policy_crossover(points, 4), 199900, 200100);
    const struct rate_point far_apart[] = {points[0], points[3]};
    assert_in_range(policy_crossover(far_apart, 2), 199900, 200100);
}

static void the_crossover_may_be_never_or_always_and_ignores_an_outlier(void **state)
{
    (void)state;
    const struct rate_point points[] = {{100, 1, 10, 20}, {200, 1, 21, 20}, {300, 1, 20, 20},
                                        {400, 1, 10, 20}, {500, 1, 50, 20}, {600, 1, 60, 20}};
    assert_int_equal(policy_crossover(points, 0), CROSSOVER_NEVER);
    assert_int_equal(policy_crossover(points, 4), CROSSOVER_NEVER);
    assert_int_equal(policy_crossover(points, 6), 425);
    assert_int_equal(policy_crossover(points + 4, 2), CROSSOVER_ALWAYS);
}

static void ratios_round_to_two_places(void **state)
{
    (void)state;
    assert_string_equal(statistics_ratio(780, 6).number, "130.00");
    assert_string_equal(statistics_ratio(1045, 1000).number, "1.05");
    assert_string_equal(statistics_ratio(1999, 1000).number, "2.00");
    assert_string_equal(statistics_ratio(1, 0).number, "-");
}

enum {
    SPEED = 300000000,
    THRESHOLD = 100000,
};

/* One share under adaptive. */
struct observed {
    struct bucket bucket;
    bool smt_off;
    unsigned switches;
    uint64_t steps;
};

static void exit_after(struct observed *observed, uint64_t steps)
{
    observed->steps += steps;
    bool switches = observed->smt_off ? bucket_empties(&observed->bucket, observed->steps)
                                      : bucket_overflows(&observed->bucket, observed->steps);
    observed->smt_off ^= switches;
    observed->switches += switches;
}

static bool after_exits(struct observed *observed, unsigned count, uint64_t rate)
{
    while (count--)
        exit_after(observed, SPEED / rate);
    return observed->smt_off;
}

static void adaptive_switches_above_the_threshold_and_back_below_half(void **state)
{
    (void)state;
    struct observed observed = {.bucket = bucket_create(THRESHOLD, SPEED)};
    assert_false(after_exits(&observed, 2000, 100000));
    assert_true(after_exits(&observed, 2000, 101000));
    for (unsigned i = 0; i < 5; i++) {
        assert_true(after_exits(&observed, 2000, 51000));
        assert_true(after_exits(&observed, 2000, 200000));
    }
    assert_false(after_exits(&observed, 2000, 49000));
    assert_false(after_exits(&observed, 2000, 99000));
    assert_int_equal(observed.switches, 2);
}

static void adaptive_reacts_as_fast_however_long_the_last_phase_was(void **state)
{
    (void)state;
    for (unsigned exits = 1; exits <= 100000; exits *= 10) {
        struct observed observed = {.bucket = bucket_create(THRESHOLD, SPEED)};
        assert_false(after_exits(&observed, exits, 1000));
        assert_false(after_exits(&observed, 16, SPEED));
        assert_true(after_exits(&observed, 1, SPEED));
        assert_true(after_exits(&observed, exits, SPEED));
        assert_false(after_exits(&observed, 1, THRESHOLD / 18));
        assert_int_equal(observed.switches, 2);
    }
}

static void adaptive_needs_fewer_exits_to_react_at_a_low_threshold(void **state)
{
    (void)state;
    static const unsigned rows[][2] = {{500, 4}, {8000, 8}, {16000, 16}, {1000000, 16}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct observed observed = {.bucket = bucket_create(rows[i][0], SPEED)};
        assert_false(after_exits(&observed, rows[i][1], SPEED));
        assert_true(after_exits(&observed, 1, SPEED));
    }
}

/* Exits at random times, as a Poisson process gives them, in a band around both thresholds. */
static void adaptive_does_not_oscillate_on_random_exits(void **state)
{
    (void)state;
    enum {
        EXITS = 20000,
        STEPS_PER_DRAW = 300
    };
    unsigned short seed[3] = {1, 2, 3};
    for (uint64_t rate = THRESHOLD * 3 / 10; rate <= THRESHOLD * 3 / 2; rate += THRESHOLD / 10) {
        struct observed observed = {.bucket = bucket_create(THRESHOLD, SPEED)};
        for (unsigned i = 0; i < EXITS; i++) {
            uint64_t steps = STEPS_PER_DRAW;
            while (erand48(seed) * SPEED >= (double)(rate * STEPS_PER_DRAW))
                steps += STEPS_PER_DRAW;
            exit_after(&observed, steps);
        }
        assert_in_range(observed.switches, rate > THRESHOLD, EXITS / 1000);
    }
}

static void adaptive_without_a_crossover_keeps_to_the_winner(void **state)
{
    (void)state;
    struct observed never = {.bucket = bucket_create(CROSSOVER_NEVER, SPEED)};
    assert_false(after_exits(&never, 1000, SPEED));
    assert_false(after_exits(&never, 1000, UINT64_MAX));
    struct observed always = {.bucket = bucket_create(CROSSOVER_ALWAYS, SPEED), .smt_off = true};
    assert_true(after_exits(&always, 1000, 250));
    assert_int_equal(never.switches + always.switches, 0);
}

static struct phase sum_slices(const struct workload *workload, unsigned share)
{
    struct workload_cursor cursor = {.workload = workload, .share = share};
    struct phase total = {0};
    for (uint32_t slice; (slice = workload_next_slice(&cursor)); total.slices++)
        total.steps += slice;
    return total;
}

static void check_workload(const struct workload *workload, uint64_t speed)
{
    struct phase planned = {0};
    for (size_t i = 0; i < WORKLOAD_PHASE_LIMIT; i++) {
        planned.slices += workload->phases[i].slices;
        planned.steps += workload->phases[i].steps;
    }
    for (unsigned share = 0; share < SHARES; share++) {
        assert_int_equal(sum_slices(workload, share).slices, planned.slices);
        assert_int_equal(sum_slices(workload, share).steps, planned.steps);
    }
    if (workload->kind <= WORKLOAD_PIO)
        assert_in_range(planned.slices * speed / planned.steps, workload->rate * 99 / 100,
                        workload->rate * 101 / 100);
}

static void both_shares_do_the_planned_work_at_the_stated_rate(void **state)
{
    (void)state;
    static const struct {
        uint64_t speed;
        size_t count;
    } rows[] = {{80000, 8}, {1000000, 10}, {1000001, 11}, {SPEED, 11}, {3000000000, 11}};
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        struct workload workloads[WORKLOAD_LIMIT];
        assert_int_equal(workload_plan(rows[row].speed, workloads), rows[row].count);
        for (size_t i = 0; i < rows[row].count; i++) {
            check_workload(&workloads[i], rows[row].speed);
            if (i && workloads[i].kind <= WORKLOAD_PIO)
                assert_true(workloads[i].rate > workloads[i - 1].rate);
        }
    }
}

static void the_second_share_exits_evenly_over_the_period_of_the_first(void **state)
{
    (void)state;
    unsigned tenths[10] = {0};
    for (uint32_t exit = 0; exit < 100; exit++) {
        assert_int_equal(workload_jitter(0, exit, 1000), 0);
        tenths[workload_jitter(1, exit, 1000) / 100]++;
    }
    for (size_t i = 0; i < COUNT_OF(tenths); i++)
        assert_in_range(tenths[i], 8, 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_by_nearest_rank_less_the_overhead),
        cmocka_unit_test(few_samples_and_a_large_overhead_stay_in_range),
        cmocka_unit_test(the_crossover_is_exact_for_a_fixed_cost_per_exit),
        cmocka_unit_test(the_crossover_may_be_never_or_always_and_ignores_an_outlier),
        cmocka_unit_test(ratios_round_to_two_places),
        cmocka_unit_test(adaptive_switches_above_the_threshold_and_back_below_half),
        cmocka_unit_test(adaptive_reacts_as_fast_however_long_the_last_phase_was),
        cmocka_unit_test(adaptive_needs_fewer_exits_to_react_at_a_low_threshold),
        cmocka_unit_test(adaptive_does_not_oscillate_on_random_exits),
        cmocka_unit_test(adaptive_without_a_crossover_keeps_to_the_winner),
        cmocka_unit_test(both_shares_do_the_planned_work_at_the_stated_rate),
        cmocka_unit_test(the_second_share_exits_evenly_over_the_period_of_the_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
