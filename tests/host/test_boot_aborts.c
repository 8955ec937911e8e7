/* What an aborted boot leaves behind. The fake's rules and scenario_boot hold the rest. */
#include "tests/fake/guest.h"
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define WINDOW FAKE_FIRST_LOAD_WINDOW
#define GUEST "state=guest timeout=200 "

/* A CPU in VMX operation ignores INIT, so the reboot that follows could hang. */
static void only_a_hung_cpu_stays_in_its_guest_mode(void **state)
{
    (void)state;
    static const struct fake_quirk failures[] = {
        {EVENT_HANG, 2, 1, "load", WINDOW},
        {EVENT_HANG, 0, 1, "load", WINDOW},
        {EVENT_NMI, 5, 0, "release", WINDOW},
        {EVENT_NMI, 0, 60, "gather"},
        {EVENT_MACHINE_CHECK, 4, 1, "load", WINDOW},
        {EVENT_BROADCAST_MACHINE_CHECK, 2, 1, "load", WINDOW},
    };
    for (unsigned i = 0; i < 2 * COUNT_OF(failures); i++) {
        struct fake_quirk failure = failures[i / 2];
        const struct fake_trace *trace = scenario_boot(&(struct scenario){
            .machine = {i % 2 ? GUEST "then=reboot nmi=on" : GUEST "then=reboot", UPDATE, FAKE_VMX,
                        .quirks = {failure}},
            .expect = {"1 result"},
            .loads = ANY_LOADS,
            .ending = ENDING_COLD_RESET,
            .fails = true,
        });
        /* The boot CPU runs no guest. */
        assert_int_equal(trace->open_guests, failure.kind == EVENT_HANG && failure.cpu);
    }
}

static void no_guest_is_open(const struct fake_trace *trace)
{
    assert_int_equal(trace->open_guests, 0);
}

static void one_guest_is_open(const struct fake_trace *trace)
{
    assert_int_equal(trace->open_guests, 1);
}

/* Parked CPUs would otherwise spin for ten minutes, which is more than the fake allows. */
static void all_halt_soon(const struct fake_trace *trace)
{
    assert_true(trace->ticks < 5 * FAKE_HZ);
}

static bool notes_machine_check_status(uint32_t msr, bool write, uint64_t *value)
{
    if (msr == 0x17A && write && !*value)
        fake.trace->events++;
    return false;
}

/* While MCIP is set, a second machine check shuts the CPU down, and the log with it. */
static void status_was_cleared(const struct fake_trace *trace)
{
    assert_int_equal(trace->events, 2);
}

static const struct scenario rows[] = {
    {"a trap in the l1tf step",
     {"steps=l1tf apic=x2apic", FAKE_VMX, .quirks = {{EVENT_NMI, 2, 3000, "guest"}}},
     .fails = true,
     .check = no_guest_is_open},
    {"a hang in the l1tf step",
     {"steps=l1tf apic=x2apic timeout=200", FAKE_VMX, .quirks = {{EVENT_HANG, 2, 3000, "guest"}}},
     .fails = true,
     .check = one_guest_is_open},
    {"every run is reported, and every CPU halts",
     {"mode=serial,parallel timeout=200", UPDATE, .quirks = {{EVENT_HANG, 2, 1, "load", WINDOW}}},
     {"2 result", "16 cpu"},
     2,
     .fails = true,
     .check = all_halt_soon},
    {"loads under way end before a trap is reported",
     {UPDATE, .quirks = {{EVENT_MACHINE_CHECK, 6, 1, "load", WINDOW}},
      .msr = notes_machine_check_status},
     {"3 cpu thread=0 outcome=updated", "1 cpu outcome=faulted"},
     4,
     .fails = true,
     .check = status_was_cleared},
};

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_a_hung_cpu_stays_in_its_guest_mode)};
    return scenario_run_all("aborts", rows, COUNT_OF(rows)) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
