/* `mode=ramp`, judged by what the hardware saw. */
#include <stdio.h>

#include "tests/fake/scenario.h"

#define UNIFORM_PACKAGE 0x8001
#define RAMP "mode=ramp", UPDATE

static unsigned wave_of(const struct fake_load *load)
{
    char cpu[32];
    snprintf(cpu, sizeof(cpu), "cpu apic=%u", load->apic_id);
    return (unsigned)scenario_number(cpu, "wave");
}

static void waves_go_in_turn(const struct fake_trace *trace)
{
    for (size_t i = 1; i < trace->load_count; i++) {
        const struct fake_load *load = &trace->loads[i];
        unsigned wave = wave_of(load);
        for (const struct fake_load *earlier = trace->loads; earlier < load; earlier++) {
            if (wave_of(earlier) != wave)
                assert_true(wave_of(earlier) < wave && earlier->end <= load->start);
            else if (earlier->core != load->core && !(load->apic_id % 2))
                assert_true(load->start < earlier->end);
        }
    }
}

static void each_wave_has_the_right_cores_of_each_package(void **state)
{
    (void)state;
    static const struct {
        unsigned packages, cores;
        const char *waves; /* cores by package */
    } machines[] = {
        {1, 1, "1"},
        {2, 1, "1+0 0+1"},
        {1, 3, "1 2"},
        {1, 6, "1 1 4"},
        {1, 7, "1 1 2 3"},
        {2, 6, "1+0 0+1 1+1 4+4"},
        {2, 18, "1+0 0+1 1+1 4+0 4+4 8+12"},
        {4, 5, "1+0+0+0 0+1+0+0 0+0+1+1 4+0+0+0 0+4+4+4"},
    };
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        size_t cores = (size_t)machines[i].packages * machines[i].cores;
        scenario_boot(&(struct scenario){
            .machine = {RAMP, .packages = machines[i].packages, .cores = machines[i].cores},
            .expect = {"result mode=ramp kind=upgrade outcome=updated",
                       "say which is no OS's freeze",
                       cores > 2 ? "0 warning" : "1 warning code=no-curve"},
            .loads = cores,
            .check = waves_go_in_turn,
        });
        char found[100] = "";
        for (size_t wave = 0, seen = 0, length = 0; seen < cores; wave++) {
            for (unsigned package = 0; package < machines[i].packages; package++) {
                char pattern[64];
                snprintf(pattern, sizeof(pattern), "cpu thread=1 package=%u wave=%zu", package,
                         wave);
                seen += scenario_count(pattern);
                length += (size_t)snprintf(found + length, sizeof(found) - length, "%c%zu",
                                           package ? '+' : ' ', scenario_count(pattern));
            }
        }
        assert_string_equal(found + 1, machines[i].waves);
    }
}

/* CPU 7 is the sibling of another core of that wave, and so has four loads ahead of it. */
static void only_later_waves_are_held_up(const struct fake_trace *trace)
{
    waves_go_in_turn(trace);
    assert_in_range(scenario_number("cpu apic=7", "wait"), 4 * FAKE_LOAD_TICKS,
                    5 * FAKE_LOAD_TICKS);
}

static const struct scenario rows[] = {
    {"a wave waits for the slowest core of the last, wherever that is",
     {RAMP, .cores = 10, .seed = 1, .quirks = {{QUIRK_LOAD_TICKS, 4, 3 * FAKE_LOAD_TICKS}}},
     {"cpu apic=4 wave=3", "say Wave 3, 4 at once: the slowest load took 30.",
      "say Wave 4, 12 at once: the slowest load took 10."},
     20,
     12,
     .check = only_later_waves_are_held_up},
    {"also if that is the machine's last",
     {RAMP, .packages = 5, .cores = 3, .quirks = {{QUIRK_LOAD_TICKS, 36, 3 * FAKE_LOAD_TICKS}}},
     {"cpu apic=37 wave=3"},
     15,
     .check = waves_go_in_turn},
    {"on AMD it waits for the siblings' writes too",
     {"mode=ramp", .cores = 4, .amd = true, .signature = 0xA00F11, .revision = 0xA0011D1,
      .updates = {{0xA0011D5}}},
     {"16 cpu outcome=updated"},
     16,
     4,
     .check = waves_go_in_turn},
    {"cores of one thread among those of two",
     {RAMP, .packages = 1, .small_cores = 6},
     {"10 cpu outcome=updated", "4 cpu wave=3"},
     8,
     4,
     .check = waves_go_in_turn},
    {"a core that another's write has reached does not write",
     {RAMP, .cores = 4, .reach = REACH_PACKAGE},
     {"result outcome=updated writes=2", "say Wave 1, 1 at once", "never say Wave 2"},
     2},
    {"a CPU that announces this is known to give no curve",
     {RAMP, .cores = 4, .reach = REACH_PACKAGE, .enumeration = UNIFORM_PACKAGE},
     {"1 warning code=no-curve message~a whole package"},
     2},
    {"a hang names its core, and later waves load nothing",
     {"mode=ramp timeout=100", UPDATE, .cores = 6, .quirks = {{EVENT_HANG, 2, 1, "load"}}},
     {"1 error", "error code=hung apic=2", "16 cpu wave=3 outcome=not-reached", "never say Wave 3"},
     4,
     .fails = true},
    {"other modes have no wave", {UPDATE}, {"0 cpu wave~"}, 4},
    {"a width contradicts it",
     {"mode=ramp width=2", UPDATE},
     {"1 error code=option message~width= contradicts"},
     .fails = true},
    {"so does a scope",
     {"mode=ramp scope=announced", UPDATE},
     {"1 error code=option message~scope=announced contradicts"},
     .fails = true},
};

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_wave_has_the_right_cores_of_each_package)};
    return scenario_run_all("ramp", rows, COUNT_OF(rows)) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
