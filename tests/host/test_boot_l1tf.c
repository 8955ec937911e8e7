/* The l1tf step on the fake machine: counters, the order of the two threads, and failures. */
#include "tests/fake/guest.h"
#include "tests/fake/scenario.h"

#define OPTIONS "steps=l1tf apic=x2apic timeout=1000"
#define ONE_CORE .packages = 1, .cores = 1

enum {
    ENTRIES_FOR_THE_PACE = 85,
    ENTRIES_IN_A_ROUND = 28,
};

static void check_timer_and_adaptive(const struct fake_trace *trace)
{
    (void)trace;
    assert_in_range(scenario_number("guest", "timer_hz"), FAKE_HZ * 48 / 100, FAKE_HZ / 2);
    assert_true(scenario_number("l1tf workload=burst policy=adaptive", "to_gang") >= 2);
}

static const struct scenario rows[] = {
    {"both threads keep to the protocol in a shuffled order, and their counts are added",
     {OPTIONS, ONE_CORE, FAKE_VMX, .seed = 3},
     {"54 l1tf verified=yes", "9 l1tf policy=gang overlap=0",
      "l1tf workload=compute policy=none ipc=4.00", "say Instructions per cycle of the core",
      "say L1D misses:", "0 skip name=ipc"},
     .check = check_timer_and_adaptive},
    {"a stray NMI",
     {OPTIONS, FAKE_VMX, .quirks = {{EVENT_NMI, 2, 3000, "guest"}}},
     {"1 error", "error code=nmi apic=2 phase=guest"},
     .fails = true},
};

/* Wherever in a round of the policies a thread stops, the other one finishes the log. */
static void a_hang_anywhere_is_reported(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 2 * ENTRIES_IN_A_ROUND; i++) {
        fake_vmx_hang = (struct fake_vmx_hang){i % 2, ENTRIES_FOR_THE_PACE + i / 2};
        const struct scenario scenario = {
            .machine = {OPTIONS, ONE_CORE, FAKE_VMX},
            .expect = {"guest", "1 error",
                       i % 2 ? "error code=hung apic=1" : "error code=hung apic=0"},
            .fails = true,
        };
        scenario_boot(&scenario);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_hang_anywhere_is_reported)};
    return scenario_run_all("l1tf", rows, COUNT_OF(rows)) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
