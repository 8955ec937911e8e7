/* Durations and totals from stamps that are set by hand. */
#include "kernel/cpu/clock.h"
#include "kernel/lib/bytes.h"
#include "smp/stamps.h"
#include "tests/support/unit.h"

static struct cpu three[3];

static int list_cpus(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(three); i++)
        three[i].index = i;
    cpus.all = cpus.boot = three;
    cpus.count = COUNT_OF(three);
    return 0;
}

static void a_phase_ends_at_the_next_stamp_that_was_taken(void **state)
{
    (void)state;
    struct stamps stamps = {.at = {[PHASE_GATHER] = 10, [PHASE_WAIT] = 13, [PHASE_LOAD] = 20}};
    assert_int_equal(stamps_duration(&stamps, PHASE_GATHER), 3);
    assert_int_equal(stamps_duration(&stamps, PHASE_WAIT), 7);
    assert_int_equal(stamps_duration(&stamps, PHASE_FLUSH), 0);
    assert_int_equal(stamps_duration(&stamps, PHASE_LOAD), 0);
}

static void a_total_has_every_cpu_and_names_the_first_of_the_slowest(void **state)
{
    (void)state;
    struct stamps all[] = {{.at = {10, 12, 12}}, {.at = {11, 16, 16}}, {.at = {14, 19, 19}}};
    struct phase_total total = stamps_total(all, PHASE_GATHER);
    assert_int_equal(total.span, 9);
    assert_int_equal(total.sum, 12);
    assert_int_equal(total.max, 5);
    assert_ptr_equal(total.slowest, &three[1]);
    assert_ptr_equal(stamps_total(all, PHASE_WAIT).slowest, &three[0]);
    assert_null(stamps_total(all, PHASE_LOAD).slowest);
}

static void no_stamp_outlives_its_run(void **state)
{
    (void)state;
    struct stamps all[COUNT_OF(three)] = {[2] = {.at = {[PHASE_COUNT] = 9}}};
    stamps_clear(all);
    assert_int_equal(all[2].at[PHASE_COUNT], 0);
}

static void the_core_clock_leaves_out_counters_that_were_reset(void **state)
{
    (void)state;
    clock_set_rate(2000000000);
    struct stamps all[] = {{.aperf = 100, .mperf = 100},
                           {.aperf = -UINT64_C(5), .mperf = 100},
                           {.aperf = UINT64_MAX / 10000, .mperf = UINT64_MAX / 20000}};
    struct core_clocks clocks = stamps_core_clocks(all);
    assert_int_equal(clocks.mean_hz, 3000000000);
    assert_int_equal(clocks.lowest_hz, 2000000000);
    assert_ptr_equal(clocks.slowest, &three[0]);
}

static void a_wake_up_is_never_negative_or_made_up(void **state)
{
    (void)state;
    struct stamps all[COUNT_OF(three)] = {{.at = {100}}, {.at = {99}}};
    assert_int_equal(stamps_wake(all, &three[1]), 0);
    assert_int_equal(stamps_wake(all, &(struct cpu){.index = 2, .tsc_offset = -500}), 0);
    assert_int_equal(stamps_wake(all, &(struct cpu){.index = 1, .tsc_offset = -500}), 499);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_phase_ends_at_the_next_stamp_that_was_taken),
        cmocka_unit_test(a_total_has_every_cpu_and_names_the_first_of_the_slowest),
        cmocka_unit_test(no_stamp_outlives_its_run),
        cmocka_unit_test(the_core_clock_leaves_out_counters_that_were_reset),
        cmocka_unit_test(a_wake_up_is_never_negative_or_made_up),
    };
    return cmocka_run_group_tests(tests, list_cpus, NULL);
}
