/* When a wait expires and who reports it, and an NMI that takes its time. */
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define WINDOW FAKE_FIRST_LOAD_WINDOW
#define MID_LOAD 1, "load"
#define ONE_THREAD_EACH .packages = 1, .threads = 1

static void left_the_handler_before_checking_out(const struct fake_trace *trace)
{
    for (size_t i = 0; i < trace->load_count; i++)
        assert_true(trace->loads[i].in_nmi);
    assert_in_range(scenario_number("phase name=release", "max"), 1, FAKE_MS);
}

static bool last_cpu_reads_back_slowly(uint32_t msr, bool write, uint64_t *value)
{
    (void)value;
    if (msr == 0x8B && fake_self->in_window && fake_self->apic_id == 1 && !write)
        fake_spend(900 * FAKE_MS);
    return false;
}

static const struct scenario rows[] = {
    {"a CPU waits for its late NMI",
     {"nmi=on", UPDATE, .quirks = {{QUIRK_NMI_IS_LATE, 2, 20}}},
     {"8 cpu outcome=updated"},
     4,
     .check = left_the_handler_before_checking_out},
    {"even a lone CPU reports an NMI that never comes",
     {"nmi=on timeout=100", UPDATE, ONE_THREAD_EACH, .cores = 1,
      .quirks = {{QUIRK_NMI_IS_LATE, 0, UINT64_MAX}}},
     {"1 error", "error code=hung apic=0 phase=gather"},
     .fails = true},
    {"the progress of any one CPU keeps a wait from expiring",
     {"timeout=1000", UPDATE, ONE_THREAD_EACH, .quirks = {{QUIRK_LOAD_TICKS, 1, 900 * FAKE_MS}},
      .msr = last_cpu_reads_back_slowly},
     .loads = 2},
    {"the last CPU is named too",
     {"timeout=100", UPDATE, .quirks = {{EVENT_HANG, 7, 0, "siblings"}}},
     {"1 error", "error code=hung apic=7"},
     4,
     .fails = true},
    {"sixteen hung CPUs are all named",
     {"timeout=20", UPDATE, .cores = 8, .quirks = {{EVENT_HANG, FAKE_EVERY_CPU, MID_LOAD}}},
     {"16 error", "16 error code=hung phase=load"},
     16,
     .fails = true},
    {"the seventeenth is counted",
     {"timeout=20", UPDATE, .packages = 1, .cores = 17,
      .quirks = {{EVENT_HANG, FAKE_EVERY_CPU, MID_LOAD}}},
     {"17 error", "1 error message~1 more CPUs hung"},
     17,
     .fails = true},
    {"a trap's report waits for the last CPU's load",
     {UPDATE, ONE_THREAD_EACH, .cores = 3,
      .quirks = {{EVENT_NMI, 1, 0, "siblings"}, {QUIRK_LOAD_TICKS, 2, 1000 * FAKE_MS}}},
     {"1 error", "cpu apic=2 outcome=updated"},
     3,
     .fails = true},
};

/* Two boots that differ only in timeout= show how many quarters of it the report waits. */
static void assert_reported(struct fake_machine machine, uint32_t first, uint32_t last,
                            unsigned quarters)
{
    static const char *const options[] = {"timeout=200", "timeout=600"};
    const uint64_t quarter = (600 - 200) / 4 * FAKE_MS;
    uint64_t ticks[2];
    machine.updates[0].revision = FAKE_NEW;
    for (size_t i = 0; i < 2; i++) {
        machine.options = options[i];
        const struct fake_trace *trace = scenario_boot(
            &(struct scenario){.machine = machine, .loads = ANY_LOADS, .fails = true});
        assert_in_range(trace->outputs[0].last_writer, first, last);
        ticks[i] = trace->ticks;
    }
    assert_int_equal((ticks[1] - ticks[0] + quarter / 2) / quarter, quarters);
}

static void the_boot_cpu_reports_first(void **state)
{
    (void)state;
    assert_reported((struct fake_machine){.packages = 1, .quirks = {{EVENT_HANG, 2, MID_LOAD}}}, 0,
                    0, 5);
}

static void an_ap_of_another_core_reports_within_twice_the_timeout(void **state)
{
    (void)state;
    assert_reported((struct fake_machine){.packages = 1, .quirks = {{EVENT_HANG, 0, MID_LOAD}}}, 2,
                    3, 8);
}

static void a_sibling_reports_last(void **state)
{
    (void)state;
    assert_reported(
        (struct fake_machine){.packages = 1, .cores = 1, .quirks = {{EVENT_HANG, 0, MID_LOAD}}}, 1,
        1, 11);
    assert_reported(
        (struct fake_machine){
            .packages = 1, .cores = 1, .boot_cpu = 1, .quirks = {{EVENT_HANG, 1, MID_LOAD}}},
        0, 0, 11);
}

static void a_trap_is_reported_as_soon_as_all_have_stopped(void **state)
{
    (void)state;
    assert_reported((struct fake_machine){.packages = 1, .quirks = {{EVENT_NMI, 2, MID_LOAD}}}, 2,
                    2, 0);
    assert_reported(
        (struct fake_machine){.packages = 1, .quirks = {{EVENT_NMI, 1, .phase = "calibrate"}}}, 1,
        1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_boot_cpu_reports_first),
        cmocka_unit_test(an_ap_of_another_core_reports_within_twice_the_timeout),
        cmocka_unit_test(a_sibling_reports_last),
        cmocka_unit_test(a_trap_is_reported_as_soon_as_all_have_stopped),
    };
    return scenario_run_all("deadlines", rows, COUNT_OF(rows)) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
