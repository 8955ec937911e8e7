/* `state=`: APs that sleep or run guests when the order comes; their memory; and the core clock. */
#include <stdio.h>

#include "tests/fake/guest.h"
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define WINDOW FAKE_FIRST_LOAD_WINDOW
#define SLOW_WAKE (FAKE_MS / 2)
#define GUEST "state=guest apic=x2apic "

/* C1 has two sub-states, C2 one, and C4 three. */
static void offer_mwait(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)subleaf;
    if (leaf == 1)
        answer->ecx |= BIT(3);
    if (leaf == 5)
        *answer = (struct cpuid){64, 64, 3, 0x30120};
}

static void offer_mwait_with_a_stopping_tsc(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    offer_mwait(leaf, subleaf, answer);
    if (leaf == 0x80000007)
        answer->edx = 0;
}

/* C1 and C3 have two sub-states each, as on most Xeons. */
static void offer_a_servers_mwait(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    offer_mwait(leaf, subleaf, answer);
    if (leaf == 5)
        answer->edx = 0x2020;
}

static void each_server_sleeps_as_under_an_os(void **state)
{
    (void)state;
    static const struct {
        bool amd;
        uint32_t signature;
        const char *sleep;
    } servers[] = {
        {false, 0xA06F3, "result sleep=mwait-0x23"}, {false, 0xD06D1, "result sleep=mwait-0x23"},
        {false, 0xB0664, "result sleep=mwait-0x22"}, {false, 0xA06D1, "result sleep=mwait-0x21"},
        {false, 0x50654, "result sleep=mwait-0x20"}, {false, 0x450F50, "result sleep=mwait-0x21"},
        {true, 0x830F10, "result sleep=hlt"},        {true, 0xB00F21, "result sleep=hlt"},
    };
    for (size_t i = 0; i < COUNT_OF(servers); i++)
        scenario_boot(&(struct scenario){
            .machine = {"state=idle", .amd = servers[i].amd, .signature = servers[i].signature,
                        .cpuid = offer_a_servers_mwait},
            .expect = {servers[i].sleep},
        });
}

static void slept_in_c4(const struct fake_trace *trace)
{
    assert_int_equal(trace->mwait_hint, 0x32 + 1);
}

/* It holds up the floor as well, and its sibling's load has not begun without it. */
static void cpu_3_woke_late(const struct fake_trace *trace)
{
    (void)trace;
    assert_in_range(scenario_number("cpu apic=3", "wake"), SLOW_WAKE, SLOW_WAKE * 11 / 10);
    assert_in_range(scenario_number("cpu apic=5", "wake"), 1, SLOW_WAKE / 10);
    assert_in_range(scenario_number("result", "floor"), SLOW_WAKE, SLOW_WAKE * 11 / 10);
    assert_true(scenario_number("result", "ticks") > FAKE_LOAD_TICKS + SLOW_WAKE);
}

static void every_guest_saw_the_freeze(const struct fake_trace *trace)
{
    assert_int_equal(trace->open_guests, 0);
    uint64_t freeze = scenario_number("result", "ticks");
    for (unsigned apic_id = 1; apic_id < 8; apic_id++) {
        char cpu[16];
        snprintf(cpu, sizeof(cpu), "cpu apic=%u", apic_id);
        assert_in_range(scenario_number(cpu, "stolen"), freeze * 99 / 100, freeze * 101 / 100);
    }
}

static void reported_without_a_time_out(const struct fake_trace *trace)
{
    assert_true(trace->ticks < 4000 * FAKE_MS);
}

static const struct scenario states[] = {
    {"by default the APs spin",
     {UPDATE},
     {"result state=spin before=0x200003a target=0x200005e"},
     4},
    {"without MWAIT they halt",
     {"state=idle", UPDATE},
     {"result state=idle sleep=hlt outcome=updated", "cpu apic=0 wake=0", "say slept in hlt"},
     4},
    {"with it they take the deepest state",
     {"state=idle", UPDATE, .cpuid = offer_mwait},
     {"result sleep=mwait-0x32"},
     4,
     .check = slept_in_c4},
    {"but none in which the TSC may stop",
     {"state=idle", UPDATE, .cpuid = offer_mwait_with_a_stopping_tsc},
     {"result sleep=mwait-0x01"},
     4},
    {"a sibling that is slow to wake, whatever the TSCs' offsets",
     {"state=idle", UPDATE,
      .quirks = {{QUIRK_WAKE_TICKS, 3, SLOW_WAKE},
                 {QUIRK_TSC_OFFSET, FAKE_PACKAGE(1), 900 * FAKE_MS}}},
     {"result outcome=updated"},
     4,
     .check = cpu_3_woke_late},
    {"a sibling that is slow to exit",
     {GUEST, UPDATE, FAKE_VMX, .quirks = {{QUIRK_WAKE_TICKS, 3, SLOW_WAKE}}},
     {"result outcome=updated"},
     4,
     .check = cpu_3_woke_late},
    {"VMX guests",
     {GUEST "mode=serial", UPDATE, FAKE_VMX},
     {"result state=guest verified=yes outcome=updated", "say The longest gap that a guest saw"},
     4,
     .check = every_guest_saw_the_freeze},
    {"SVM guests",
     {GUEST, .amd = true, .signature = 0xA00F11, .revision = 0xA0011D1, .updates = {{0xA0011D5}},
      FAKE_VMX},
     {"result state=guest verified=yes writes=8"},
     8,
     .check = every_guest_saw_the_freeze},
    {"without VMX nothing is loaded, not even the baseline",
     {"state=guest baseline=0x200005e", UPDATE},
     {"1 error", "error code=no-guest message~no VMX", "result outcome=not-reached writes=0"},
     .fails = true},
    {"nor without SVM",
     {"state=guest", .amd = true},
     {"1 error code=no-guest message~no SVM"},
     .fails = true},
    {"a guest whose work the load spoils fails the boot, and stops further writes",
     {GUEST "reload=on repeat=2", UPDATE, FAKE_VMX, .quirks = {{QUIRK_CORRUPTS_GUEST, 5}}},
     {"1 error", "error code=guest-work apic=5", "result run=0 verified=no",
      "result run=1 outcome=not-reached"},
     4,
     .fails = true},
    {"a CPU that does not wake is named",
     {"state=idle timeout=500", UPDATE, .quirks = {{QUIRK_NEVER_WAKES, 3, 0, "wake", WINDOW - 1}}},
     {"1 error", "error code=hung apic=3 phase=wake", "cpu apic=3 outcome=hung",
      "7 cpu outcome=not-reached"},
     .fails = true},
    {"a CPU that does not exit is named",
     {GUEST "timeout=500", UPDATE, FAKE_VMX, .quirks = {{QUIRK_NEVER_WAKES, 6, 0, "vm-exit"}}},
     {"1 error", "error code=hung apic=6 phase=vm-exit", "cpu apic=6 outcome=hung",
      "result writes=0"},
     .fails = true},
    {"a trap does not wait for sleepers",
     {"state=idle", UPDATE, .quirks = {{EVENT_NMI, 0, 60, "gather"}}},
     {"1 error", "error code=nmi apic=0"},
     .fails = true,
     .check = reported_without_a_time_out},
    {"one CPU has no AP to put in a state",
     {"state=idle", UPDATE, .packages = 1, .cores = 1, .threads = 1},
     {"note code=no-effect", "result state=spin"},
     1},
};

/* The fake breaks a rule if a sibling is asleep or in a guest during a load. */
static void every_mode_works_in_every_state(void **state)
{
    (void)state;
    static const char *const modes[] = {"serial", "parallel", "lead", "package", "ramp", "empty"};
    for (unsigned i = 0; i < 4 * COUNT_OF(modes); i++) {
        char options[96];
        bool loads = i / 4 < COUNT_OF(modes) - 1;
        snprintf(options, sizeof(options), "mode=%s state=%s %s", modes[i / 4],
                 i & 1 ? "guest" : "idle", i & 2 ? "nmi=on flush=on" : "");
        const struct fake_trace *trace = scenario_boot(&(struct scenario){
            .machine = {options, UPDATE, FAKE_VMX, .seed = i + 1},
            .expect = {loads ? "8 cpu outcome=updated" : "8 cpu outcome=done",
                       i & 1 ? "result state=guest verified=yes" : "result state=idle"},
            .loads = loads ? 4 : 0,
        });
        for (size_t load = 0; load < trace->load_count; load++)
            assert_true(trace->loads[load].in_nmi == (bool)(i & 2) &&
                        trace->loads[load].flushed == (bool)(i & 2));
    }
}

/* Each CPU dirties 2 MiB, and nothing else in the boot comes near that. */
static void each_node_holds_its_own_buffers(const struct fake_trace *trace)
{
    assert_in_range(trace->node_dirty_bytes[0], 8 * MIB, 9 * MIB);
    assert_in_range(trace->node_dirty_bytes[1], 8 * MIB, 9 * MIB);
}

/* The kernel's other memory comes from the top, so node 0 has only its guests' rings. */
static void node_0_holds_its_own_rings(const struct fake_trace *trace)
{
    assert_int_equal(trace->node_dirty_bytes[0], 4 * 64 * KIB);
}

static const struct scenario nodes[] = {
    {"cache=dirty takes memory from each CPU's node",
     {"cache=dirty", UPDATE, .nodes = 2, .cache_size = 4 * MIB},
     {"0 warning"},
     4,
     .check = each_node_holds_its_own_buffers},
    {"so do the guests",
     {GUEST, UPDATE, FAKE_VMX, .nodes = 2},
     {"0 warning"},
     4,
     .check = node_0_holds_its_own_rings},
    {"a node without memory gets another's, with a warning",
     {"cache=dirty", UPDATE, .nodes = 1},
     {"1 warning code=remote-memory message~4 CPUs"},
     4},
};

static void offer_aperf(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)subleaf;
    if (leaf == 6)
        answer->ecx = 1;
}

static bool count_cycles(uint32_t msr, uint64_t *value, uint64_t aperf)
{
    if (msr != 0xE7 && msr != 0xE8)
        return false;
    *value = msr == 0xE7 ? fake.now : aperf;
    return true;
}

static bool stays_slow(uint32_t msr, bool write, uint64_t *value)
{
    return !write && count_cycles(msr, value, fake.now / 2);
}

static bool one_core_is_slow(uint32_t msr, bool write, uint64_t *value)
{
    return !write &&
           count_cycles(msr, value, fake_self->apic_id / 2 == 3 ? fake.now / 2 : fake.now);
}

/* Half speed until some CPU has been kept busy for 15 ms in one piece, and then turbo. */
static _Atomic uint64_t busy_since, warm_at;

static bool speeds_up(uint32_t msr, bool write, uint64_t *value)
{
    if (msr == 0x830 && !busy_since && !__builtin_strcmp(fake_self->phase, "prepare"))
        busy_since = fake.now;
    if (msr == 0xE7 && !warm_at)
        warm_at = fake.now - busy_since > 15 * FAKE_MS ? fake.now : UINT64_MAX;
    return !write &&
           count_cycles(msr, value, fake.now >= warm_at ? fake.now * 3 / 2 : fake.now / 2);
}

static void offer_aperf_and_vmx(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    offer_aperf(leaf, subleaf, answer);
    fake_vmx_cpuid(leaf, subleaf, answer);
}

static bool speeds_up_with_vmx(uint32_t msr, bool write, uint64_t *value)
{
    return speeds_up(msr, write, value) || fake_vmx_msr(msr, write, value);
}

static void ran_at_turbo(const struct fake_trace *trace)
{
    (void)trace;
    assert_in_range(scenario_number("result", "mhz"), 3440, 3460);
}

static void ran_at_half_speed(const struct fake_trace *trace)
{
    (void)trace;
    assert_in_range(scenario_number("result run=0", "mhz"), 1140, 1160);
}

static void the_mean_hides_it(const struct fake_trace *trace)
{
    (void)trace;
    assert_in_range(scenario_number("result", "mhz"), 2000, 2025);
    assert_in_range(scenario_number("result", "mhz_min"), 1140, 1160);
}

static const struct scenario clocks[] = {
    {"one slow core is enough for the warning",
     {UPDATE, .cpuid = offer_aperf, .msr = one_core_is_slow},
     {"1 warning code=slow-clock message~the slowest, ran at 11"},
     4,
     .check = the_mean_hides_it},
    {"a slow core clock is reported, and warned of once",
     {"reload=on repeat=2", UPDATE, .cpuid = offer_aperf, .msr = stays_slow},
     {"1 warning code=slow-clock message~nominal 2"},
     8,
     .check = ran_at_half_speed},
    {"spinning cores are warmed up first",
     {"apic=x2apic", UPDATE, .cpuid = offer_aperf, .msr = speeds_up},
     {"0 warning"},
     4,
     .check = ran_at_turbo},
    {"so are those that will run guests",
     {GUEST, UPDATE, .cpuid = offer_aperf_and_vmx, .msr = speeds_up_with_vmx},
     {"0 warning"},
     4,
     .check = ran_at_turbo},
    {"but not those that will sleep",
     {"state=idle apic=x2apic", UPDATE, .cpuid = offer_aperf, .msr = speeds_up},
     .loads = 4,
     .check = ran_at_half_speed},
    {"counters that are announced and absent give no figure",
     {UPDATE, .cpuid = offer_aperf},
     {"0 result mhz~", "0 warning"},
     4},
};

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mode_works_in_every_state),
        cmocka_unit_test(each_server_sleeps_as_under_an_os),
    };
    return scenario_run_all("states", states, COUNT_OF(states)) +
           scenario_run_all("nodes", nodes, COUNT_OF(nodes)) +
           scenario_run_all("clocks", clocks, COUNT_OF(clocks)) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
