/* The l1tf step on the fake machine: counters, the order of the two threads, and failures. */
#include "costs/working_set.h"
#include "tests/fake/guest.h"
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define OPTIONS "steps=l1tf apic=x2apic timeout=1000"
#define ONE_CORE .packages = 1, .cores = 1

enum {
    CALIBRATION_ENTRIES = 85,
    ENTRIES_IN_A_ROUND = 28,
    FIRST_COUNTER = 0xC1,
    COUNTER_COUNT = 4,
    X2APIC_COMMAND = 0x830,
};

static void check_timer_and_adaptive(const struct fake_trace *trace)
{
    (void)trace;
    assert_in_range(scenario_number("guest", "timer_hz"), FAKE_HZ * 48 / 100, FAKE_HZ / 2);
    assert_true(scenario_number("l1tf workload=burst policy=adaptive", "to_gang") >= 2);
}

/* That thread's cycle counter, which otherwise reads as the clock, runs half the time. */
static bool msr_with_halts(uint32_t apic_id, uint32_t msr, bool write, uint64_t *value)
{
    bool handled = fake_vmx_msr(msr, write, value);
    if (msr - FIRST_COUNTER < COUNTER_COUNT && fake_self->apic_id == apic_id && *value == fake.now)
        *value /= 2;
    return handled;
}

static bool first_thread_halts(uint32_t msr, bool write, uint64_t *value)
{
    return msr_with_halts(0, msr, write, value);
}

static bool second_thread_halts(uint32_t msr, bool write, uint64_t *value)
{
    return msr_with_halts(1, msr, write, value);
}

/* The expected checksums are known by then, and `gang` is the first policy to send one. */
static bool kick_corrupts_the_ring(uint32_t msr, bool write, uint64_t *value)
{
    if (msr == X2APIC_COMMAND && (uint8_t)*value == GUEST_KICK_VECTOR)
        working_set_ring(1)->next->value++;
    return fake_vmx_msr(msr, write, value);
}

static const struct scenario rows[] = {
    {"both threads keep to the protocol in a shuffled order, and their counts are added",
     {OPTIONS, ONE_CORE, FAKE_VMX, .seed = 3},
     {"54 l1tf verified=yes", "9 l1tf policy=gang overlap=0",
      "l1tf workload=compute policy=none ipc=4.00", "say Instructions per cycle of the core",
      "say L1D misses:", "0 skip name=ipc"},
     .check = check_timer_and_adaptive},
    {"cycles are the second thread's if the first halts",
     {OPTIONS, ONE_CORE, .cpuid = fake_vmx_cpuid, .msr = first_thread_halts},
     {"l1tf workload=compute policy=gang ipc=4.00"}},
    {"cycles are the first thread's if the second halts",
     {OPTIONS, ONE_CORE, .cpuid = fake_vmx_cpuid, .msr = second_thread_halts},
     {"l1tf workload=compute policy=gang ipc=4.00"}},
    {"wrong work is recorded, and fails the boot",
     {OPTIONS, ONE_CORE, .cpuid = fake_vmx_cpuid, .msr = kick_corrupts_the_ring},
     {"1 l1tf", "l1tf workload=compute policy=gang rounds=1 verified=no", "1 error",
      "error code=guest-work"},
     .fails = true},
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
        fake_vmx_hang = (struct fake_vmx_hang){i % 2, CALIBRATION_ENTRIES + i / 2};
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
