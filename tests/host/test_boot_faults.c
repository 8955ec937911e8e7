/* Faults, hangs and traps: each ends in one finished log that names the right CPU and phase. */
#include <stdio.h>
#include <string.h>

#include "tests/fake/scenario.h"

#define WINDOW FAKE_FIRST_LOAD_WINDOW
#define MID_LOAD 1, "load"

static const struct scenario faults[] = {
    {"no platform ID, SMI count, capabilities or MTRRs",
     {UPDATE, .features = {.capabilities = 1},
      .quirks = {{QUIRK_MSR_FAULTS, FAKE_EVERY_CPU, 0x17},
                 {QUIRK_MSR_FAULTS, FAKE_EVERY_CPU, 0x34},
                 {QUIRK_MSR_FAULTS, FAKE_EVERY_CPU, 0x10A},
                 {QUIRK_MSR_FAULTS, FAKE_EVERY_CPU, 0xFE}}},
     {"machine platform=0", "0 result smi=0", "8 cpu outcome=updated", "0 warning"},
     4},
    {"an announced MSR 0x7B is not there",
     {UPDATE, .enumeration = 0x8001, .quirks = {{QUIRK_MSR_FAULTS, FAKE_EVERY_CPU, 0x7B}}},
     {"0 uniform"},
     4},
    {"#GP on the load stops later loads",
     {"mode=serial", UPDATE, .quirks = {{QUIRK_MSR_FAULTS, 2, 0x79}}},
     {"1 error", "error code=faulted apic=2 phase=load message~MSR 0x79", "2 cpu outcome=updated",
      "1 cpu outcome=faulted", "5 cpu outcome=not-reached", "result outcome=faulted writes=2"},
     1,
     .fails = true},
    {"#GP on the load stops later runs",
     {"mode=lead,parallel", UPDATE, .quirks = {{QUIRK_MSR_FAULTS, 0, 0x79}}},
     {"result run=0 outcome=faulted", "result run=1 outcome=not-reached kind=none"},
     .fails = true},
    {"#GP on the first revision read",
     {UPDATE, .quirks = {{QUIRK_MSR_FAULTS, 3, 0x8B}}},
     {"1 error", "error code=faulted apic=3 phase=survey", "result outcome=faulted writes=0"},
     .fails = true},
    {"#GP on the read before the write",
     {"mode=serial", UPDATE, .quirks = {{QUIRK_MSR_FAULTS, 2, 0x8B, .window = WINDOW}}},
     {"1 error", "error code=faulted apic=2 phase=wait"},
     1,
     .fails = true},
    {"#GP on the read-back",
     {UPDATE, .quirks = {{QUIRK_MSR_FAULTS, 3, 0x8B, .window = WINDOW}}},
     {"1 error", "error code=faulted apic=3 phase=siblings", "cpu apic=3 outcome=faulted read=no"},
     4,
     .fails = true},
    {"the revision minus one",
     {"mode=serial", UPDATE, .quirks = {{QUIRK_REVISION_MINUS_ONE, 2}}},
     {"error code=mismatch apic=2 message~to 0x200005d, but the update is 0x200005e",
      "2 cpu after=0x200005d outcome=mismatch", "4 cpu outcome=not-reached"},
     2,
     .fails = true},
    {"one core ignores the load",
     {"mode=serial", UPDATE, .quirks = {{QUIRK_IGNORES_LOAD, 2}}},
     {"error code=ignored apic=2", "2 cpu outcome=ignored", "6 cpu outcome=updated",
      "say not the time of a load"},
     4,
     .fails = true},
    {"the leader ignores the load",
     {"mode=lead", UPDATE, .quirks = {{QUIRK_IGNORES_LOAD, 0}}},
     {"result outcome=ignored", "6 cpu outcome=not-reached"},
     1,
     .fails = true},
    {"a hypervisor drops the load",
     {UPDATE, .hypervisor = true, .quirks = {{QUIRK_IGNORES_LOAD, FAKE_EVERY_CPU}}},
     {"machine hypervisor=FakeVisor", "error message~hypervisors", "say NOTICE"},
     4,
     .fails = true},
    {"a damaged update",
     {.updates = {{FAKE_NEW, .damaged = true}}},
     {"error offset=0", "0 result"},
     .fails = true},
};

static const struct scenario hangs[] = {
    {"a hang stops later loads and runs",
     {"mode=serial,parallel", UPDATE, .quirks = {{EVENT_HANG, 2, MID_LOAD}}},
     {"1 error", "error code=hung apic=2 phase=load message~30000 ms",
      "2 cpu run=0 outcome=updated", "5 cpu run=0 outcome=not-reached",
      "result run=0 outcome=hung writes=2", "result run=1 outcome=not-reached",
      "2 cpu run=1 before=0x200005e", "16 cpu"},
     2,
     .fails = true},
    {"two CPUs hang",
     {"timeout=500", UPDATE, .quirks = {{EVENT_HANG, 0, MID_LOAD}, {EVENT_HANG, 4, MID_LOAD}}},
     {"2 error", "error apic=0", "error apic=4", "4 cpu outcome=updated"},
     4,
     .fails = true},
    {"every core hangs, so a sibling reports",
     {"timeout=500", UPDATE, .cores = 10, .quirks = {{EVENT_HANG, FAKE_EVERY_CPU, MID_LOAD}}},
     {"20 cpu thread=0 outcome=hung", "error message~4 more CPUs hung"},
     20,
     .fails = true},
    {"a hang in the baseline",
     {"timeout=500 baseline=0x200005e", UPDATE, .quirks = {{EVENT_HANG, 2, MID_LOAD}}},
     {"baseline outcome=hung", "1 result run=0"},
     4,
     .fails = true},
    {"a hang inside the NMI handler",
     {"timeout=500 nmi=on", UPDATE, .quirks = {{EVENT_HANG, 0, MID_LOAD}}},
     {"1 error", "error code=hung apic=0 phase=load"},
     4,
     .fails = true},
    {"a hang while staging",
     {"timeout=500 stage=on", UPDATE, .enumeration = 0x10,
      .quirks = {{EVENT_HANG, 4, 300, "stage"}}},
     {"1 error", "error code=hung apic=4 phase=stage"},
     .fails = true},
    {"a hang while TSC offsets are measured",
     {"timeout=500", .quirks = {{EVENT_HANG, 5, 3, "calibrate"}}},
     {"1 error", "error code=hung apic=5 phase=calibrate"},
     .fails = true},
};

static bool has_error_in_bank_1(uint32_t msr, bool write, uint64_t *value)
{
    if (write || (msr != 0x179 && msr != 0x405))
        return false;
    *value = msr == 0x179 ? 4 : 0xB200000000000005;
    return true;
}

static const struct scenario traps[] = {
    {"a machine check in a load lets the other loads finish",
     {"flush=on", UPDATE, .quirks = {{EVENT_MACHINE_CHECK, 2, MID_LOAD}}},
     {"1 error", "error code=machine-check apic=2 phase=load vector=18 address=2101812",
      "cpu apic=2 outcome=faulted", "3 cpu thread=0 outcome=updated", "result outcome=faulted"},
     4,
     .fails = true},
    {"a broadcast machine check in a load",
     {UPDATE, .quirks = {{EVENT_BROADCAST_MACHINE_CHECK, 4, MID_LOAD}}},
     {"1 error", "error code=machine-check", "result outcome=faulted", "8 cpu"},
     ANY_LOADS,
     .fails = true},
    {"a broadcast machine check names the loader and its bank",
     {"mode=serial", UPDATE, .quirks = {{EVENT_BROADCAST_MACHINE_CHECK, 4, MID_LOAD}},
      .msr = has_error_in_bank_1},
     {"1 error",
      "error code=machine-check apic=4 phase=load message~bank 1, status 0xb200000000000005"},
     3,
     .fails = true},
    {"a trap before the first step still gives every run",
     {"steps=load,load", UPDATE, .quirks = {{EVENT_NMI, 3, .phase = "calibrate"}}},
     {"1 error", "2 result", "16 cpu"},
     .fails = true},
    {"a broadcast machine check outside the window",
     {UPDATE, .quirks = {{EVENT_BROADCAST_MACHINE_CHECK, 4, .phase = "calibrate"}}},
     {"1 error", "error code=machine-check phase=calibrate"},
     .fails = true},
    {"a trap beside a hung load",
     {"timeout=500", UPDATE,
      .quirks = {{EVENT_HANG, 2, MID_LOAD}, {EVENT_NMI, 4, .phase = "siblings"}}},
     {"2 error", "error code=hung apic=2", "error code=nmi apic=4"},
     4,
     .fails = true},
    {"an NMI before the clock is known",
     {.quirks = {{EVENT_NMI, 0, .phase = "calibrate"}}},
     {"1 error", "error code=nmi apic=0 phase=calibrate vector=2"},
     .fails = true},
    {"an NMI on an AP that is starting",
     {.quirks = {{EVENT_NMI, 3, .phase = "online"}}},
     {"1 error", "error code=nmi apic=3 phase=online"},
     .fails = true},
    {"an NMI on an idle AP after the load",
     {UPDATE, .quirks = {{EVENT_NMI, 3, .phase = "idle", .window = WINDOW}}},
     {"1 error", "error code=nmi apic=3 phase=idle", "1 result", "8 cpu"},
     4,
     .fails = true},
    {"an NMI on the boot CPU while it prints the run",
     {UPDATE, .quirks = {{EVENT_NMI, 0, 1200, "report", WINDOW}}},
     {"1 error", "error code=nmi apic=0 phase=report", "1 result outcome=updated", "8 cpu",
      "6 phase run=0"},
     4,
     .fails = true,
     .cuts_a_record = true},
    {"a load that begins just after a trap is reported too",
     {"width=4", UPDATE,
      .quirks = {{EVENT_SMI, 0, 1, "wait", WINDOW},
                 {QUIRK_LOAD_TICKS, 0, 200 * FAKE_MS},
                 {EVENT_NMI, 4, 0, "load"}}},
     {"cpu apic=0 outcome=updated"},
     ANY_LOADS,
     .fails = true},
};

struct moment {
    const char *phase;
    unsigned calls, window;
    uint32_t spared; /* a bit for each APIC ID that never gets there */
};

#define BOOT_CPU 0x1
#define PRIMARIES 0x5
#define SIBLINGS 0xA

static const struct moment moments[] = {
    {"survey", 35}, /* by then the boot CPU has woken the APs that watch it */
    {"gather", 0, 1},
    {"release", 0, 1},
    {"gather", 0, WINDOW},
    {"gather", 1, WINDOW, BOOT_CPU},
    {"wait", 0, WINDOW},
    {"wait", 2, WINDOW, PRIMARIES},
    {"flush", 1, WINDOW, SIBLINGS},
    {"load", 1, WINDOW, SIBLINGS},
    {"siblings", 0, WINDOW},
    {"siblings", 2, WINDOW},
    {"release", 0, WINDOW},
    {"release", 1, WINDOW},
};

/* What the log says of the loads must be what the hardware saw. */
static void log_tells_the_truth(const struct fake_trace *trace, uint32_t victim)
{
    char pattern[80];
    for (size_t i = 0; i < trace->load_count; i++) {
        snprintf(pattern, sizeof(pattern), "cpu apic=%u after=0x200005e outcome=updated",
                 trace->loads[i].apic_id);
        if (trace->loads[i].apic_id != victim)
            scenario_expect(pattern);
    }
}

static void strike(enum fake_quirk_kind event, uint32_t victim, struct moment moment, unsigned seed)
{
    static const char *const options[] = {"timeout=500 flush=on mode=serial",
                                          "timeout=500 flush=on"};
    const char *code = event == EVENT_HANG ? "hung" : event == EVENT_NMI ? "nmi" : "machine-check";
    char blame[80], outcome[80];
    snprintf(blame, sizeof(blame), "error code=%s apic=%u phase=%s", code, victim, moment.phase);
    snprintf(outcome, sizeof(outcome), "cpu apic=%u outcome=%s", victim,
             event == EVENT_HANG ? "hung" : "faulted");
    const struct fake_trace *trace = scenario_boot(&(struct scenario){
        .machine = {options[seed % 2], UPDATE, .seed = seed, .packages = 1, .cores = 3,
                    .quirks = {{event, victim, moment.calls, moment.phase, moment.window}}},
        .expect = {"1 error", blame},
        .loads = ANY_LOADS,
        .fails = true,
    });
    if (strcmp(moment.phase, "survey") != 0) {
        scenario_expect("1 result");
        scenario_expect(outcome);
    }
    log_tells_the_truth(trace, victim);

    /* A hang is the boot CPU's to report; its own is for an AP of another core. */
    uint32_t reporter = trace->outputs[0].last_writer;
    if (event == EVENT_HANG && strcmp(moment.phase, "survey") != 0)
        assert_in_range(reporter, victim ? 0 : 2, victim ? 0 : 5);
}

/* The boot CPU, its sibling, an AP and its sibling, each under other turns and modes. */
static void strike_everywhere(enum fake_quirk_kind event, unsigned seed)
{
    for (uint32_t victim = 0; victim < 4; victim++) {
        for (size_t i = 0; i < COUNT_OF(moments); i++) {
            if (!(moments[i].spared & BIT(victim)))
                strike(event, victim, moments[i], seed++);
        }
    }
}

static void any_hang_is_blamed_on_the_right_cpu(void **state)
{
    (void)state;
    strike_everywhere(EVENT_HANG, 1);
}

static void any_stray_nmi_is_reported(void **state)
{
    (void)state;
    strike_everywhere(EVENT_NMI, 1);
}

static void any_machine_check_is_reported(void **state)
{
    (void)state;
    strike_everywhere(EVENT_MACHINE_CHECK, 2);
}

/* From the first record to the last, the second trap falls into every part of the report. */
static void a_second_trap_loses_no_run(void **state)
{
    (void)state;
    for (unsigned calls = 400; calls < 6000; calls += 197) {
        scenario_boot(&(struct scenario){
            .machine = {"mode=serial,parallel,lead then=exit", UPDATE, .packages = 1,
                        .quirks = {{EVENT_NMI, 0, MID_LOAD},
                                   {EVENT_MACHINE_CHECK, 0, calls, "load"}}},
            .expect = {"error code=machine-check", "3 result", "12 cpu", "6 phase run=0",
                       "6 phase run=2", "result run=0 outcome=faulted",
                       "2 result outcome=not-reached"},
            .loads = 1,
            .ending = ENDING_EXIT_FAIL,
            .fails = true,
            .may_cut_records = true,
        });
    }
}

/* From before `begin` until after `end`, which comes at once with such an option. */
static void then_survives_an_nmi_at_any_moment(void **state)
{
    (void)state;
    static const char *const phases[] = {"boot", "calibrate"};
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        for (unsigned calls = 0;; calls += calls / 8 + 1) {
            const struct fake_trace *trace =
                fake_run(&(struct fake_machine){"then=reboot typo",
                                                .quirks = {{EVENT_NMI, 0, calls, phases[i]}}},
                         NULL);
            assert_int_equal(trace->ending, ENDING_COLD_RESET);
            const char *end = strstr(trace->outputs[0].text, " end verdict=fail");
            assert_non_null(end);
            if (!trace->events) {
                assert_true(calls > 100);
                break;
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_trap_loses_no_run),
        cmocka_unit_test(then_survives_an_nmi_at_any_moment),
        cmocka_unit_test(any_hang_is_blamed_on_the_right_cpu),
        cmocka_unit_test(any_stray_nmi_is_reported),
        cmocka_unit_test(any_machine_check_is_reported),
    };
    return scenario_run_all("faults", faults, COUNT_OF(faults)) +
           scenario_run_all("hangs", hangs, COUNT_OF(hangs)) +
           scenario_run_all("traps", traps, COUNT_OF(traps)) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
