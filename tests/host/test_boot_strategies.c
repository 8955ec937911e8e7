/* Each mode and option of the load step, judged by what the hardware saw. */
#include "tests/fake/scenario.h"

#define TWELVE_CORES .cores = 6, UPDATE
#define ALL_8_UPDATED "8 cpu before=0x200003a after=0x200005e outcome=updated"
#define ALL_24_UPDATED "24 cpu before=0x200003a after=0x200005e outcome=updated"

static void in_order_of_place(const struct fake_trace *trace)
{
    for (size_t i = 0; i < trace->load_count; i++) {
        assert_int_equal(trace->loads[i].core, i);
        assert_int_equal(trace->loads[i].apic_id % 2, 0);
    }
}

static void assert_loads_long(uint64_t ticks, uint64_t loads)
{
    assert_in_range(ticks, loads * FAKE_LOAD_TICKS, loads * FAKE_LOAD_TICKS * 102 / 100);
}

static void takes_one_load(const struct fake_trace *trace)
{
    assert_loads_long(scenario_number("result", "ticks"), 1);
    assert_loads_long(scenario_number("phase name=load", "ticks"), 1);
    assert_loads_long(scenario_number("phase name=load", "sum"), trace->load_count);
    assert_in_range(scenario_number("result", "floor"), 1, FAKE_LOAD_TICKS / 100);
    assert_false(trace->loads[0].flushed || trace->loads[0].in_nmi);
}

static void takes_every_load(const struct fake_trace *trace)
{
    in_order_of_place(trace);
    assert_loads_long(scenario_number("result", "ticks"), trace->load_count);
    assert_loads_long(scenario_number("phase name=load", "ticks"), trace->load_count);
    assert_loads_long(scenario_number("phase name=load", "max"), 1);
    assert_loads_long(scenario_number("cpu apic=6", "wait"), 3);
    assert_loads_long(scenario_number("cpu apic=7", "wait"), 4);
    assert_loads_long(scenario_number("cpu apic=6", "release"), trace->load_count - 4);
}

static void boot_cpu_goes_alone(const struct fake_trace *trace)
{
    assert_int_equal(trace->loads[0].apic_id, 0);
    assert_true(trace->loads[0].end <= trace->loads[1].start);
}

static void one_in_each_package(const struct fake_trace *trace)
{
    assert_int_equal(scenario_peak(trace, 0), 1);
    assert_int_equal(scenario_peak(trace, 1), 1);
    assert_loads_long(scenario_number("result", "ticks"), 6);
}

static void two_in_each_package(const struct fake_trace *trace)
{
    assert_int_equal(scenario_peak(trace, 0), 2);
    assert_int_equal(scenario_peak(trace, 1), 2);
}

static void flushes_first(const struct fake_trace *trace)
{
    for (size_t i = 0; i < trace->load_count; i++)
        assert_true(trace->loads[i].flushed);
    assert_in_range(scenario_number("cpu apic=2", "flush"), FAKE_FLUSH_TICKS,
                    FAKE_FLUSH_TICKS * 102 / 100);
    assert_loads_long(scenario_number("cpu apic=2", "load"), 1);
}

static void loads_in_nmi(const struct fake_trace *trace)
{
    for (size_t i = 0; i < trace->load_count; i++)
        assert_true(trace->loads[i].in_nmi);
}

static void has_dirtied_every_cache(const struct fake_trace *trace)
{
    assert_true(trace->loads[0].dirty_bytes >= 2 * MIB + 2 * MIB);
}

static void has_left_caches_clean(const struct fake_trace *trace)
{
    assert_true(trace->loads[0].dirty_bytes < MIB);
}

static void climbs_two_steps(const struct fake_trace *trace)
{
    for (size_t i = 0; i < trace->load_count; i++)
        assert_int_equal(trace->loads[i].revision, i < 4 ? 0x2000050 : FAKE_NEW);
}

static const struct scenario modes[] = {
    {"parallel is the default",
     {TWELVE_CORES},
     {"1 result run=0 mode=parallel kind=upgrade outcome=updated writes=12", ALL_24_UPDATED,
      "12 cpu thread=1 load=0", "1 update revision=0x200005e size=2048 live=unknown", "0 warning",
      "say Freeze (upgrade)"},
     .loads = 12,
     .peak = 12,
     .check = takes_one_load},
    {"serial", {"mode=serial", TWELVE_CORES}, {ALL_24_UPDATED}, 12, 1, .check = takes_every_load},
    {"lead", {"mode=lead", TWELVE_CORES}, {ALL_24_UPDATED}, 12, 11, .check = boot_cpu_goes_alone},
    {"package",
     {"mode=package", TWELVE_CORES},
     {ALL_24_UPDATED},
     12,
     2,
     .check = one_in_each_package},
    {"by default a load of many seconds is no hang",
     {UPDATE, .quirks = {{QUIRK_LOAD_TICKS, FAKE_EVERY_CPU, 17000 * FAKE_MS}}},
     {"result outcome=updated"},
     4},
    {"width 1", {"width=1", TWELVE_CORES}, {"result width=1"}, 12, 1, .check = in_order_of_place},
    {"width 5", {"width=5", TWELVE_CORES}, {"result width=5"}, .loads = 12, .peak = 5},
    {"width past the cores", {"width=100", TWELVE_CORES}, .loads = 12, .peak = 12},
    {"width holds beside a slow core",
     {"width=3", TWELVE_CORES, .quirks = {{QUIRK_LOAD_TICKS, 2, .value = 5 * FAKE_LOAD_TICKS}}},
     {"say Slowest core: package 0, core 1 (CPU 2)"},
     .loads = 12,
     .peak = 3},
    {"lead with a width",
     {"mode=lead width=4", TWELVE_CORES},
     .loads = 12,
     .peak = 4,
     .check = boot_cpu_goes_alone},
    {"package with a width",
     {"mode=package width=2", TWELVE_CORES},
     .loads = 12,
     .peak = 4,
     .check = two_in_each_package},
    {"a long serial run is no hang",
     {"mode=serial timeout=2000", TWELVE_CORES,
      .quirks = {{QUIRK_LOAD_TICKS, FAKE_EVERY_CPU, .value = 1500 * FAKE_MS}}},
     .loads = 12,
     .peak = 1},
    {"empty",
     {"mode=empty", UPDATE},
     .expect = {"1 result kind=empty outcome=done writes=0", "8 cpu outcome=done load=0",
                "0 update"}},
    {"empty is the default without an update", {0}, .expect = {"1 result mode=empty outcome=done"}},
    {"inspect",
     {"mode=inspect baseline=0x200005e", UPDATE},
     .expect = {"1 result kind=inspect outcome=ready", "8 cpu after=0x200003a outcome=ready",
                "1 update"}},
    {"flush",
     {"flush=on", UPDATE},
     {"result flush=on", "4 cpu flush=0"},
     4,
     4,
     .check = flushes_first},
    {"nmi",
     {"nmi=on mode=lead", UPDATE},
     {"result nmi=on", ALL_8_UPDATED},
     4,
     3,
     .check = loads_in_nmi},
    {"nmi by x2APIC", {"nmi=on apic=x2apic", UPDATE}, {ALL_8_UPDATED}, 4, 4, .check = loads_in_nmi},
    {"dirty caches",
     {"cache=dirty", UPDATE},
     {"result cache=dirty", "0 warning"},
     4,
     .check = has_dirtied_every_cache},
    {"clean caches",
     {UPDATE},
     {"result cache=clean", "0 note code=cache-dirty"},
     4,
     .check = has_left_caches_clean},
    {"dirty caches with little memory",
     {"cache=dirty", UPDATE, .memory_size = 2 * MIB},
     {"warning code=cache-dirty"},
     .loads = 4},
};

#define TWO_UPDATES .updates = {{FAKE_NEW}, {0x2000050}}

static const struct scenario lists[] = {
    {"the highest revision wins", {TWO_UPDATES}, {ALL_8_UPDATED, "1 update"}, .loads = 4},
    {"baseline",
     {"baseline=0x2000050", TWO_UPDATES},
     {"1 baseline revision=0x2000050 outcome=updated", "1 result run=0 writes=4",
      "8 cpu before=0x2000050 after=0x200005e"},
     8,
     .check = climbs_two_steps},
    {"the baseline comes before every step",
     {"baseline=0x2000050 steps=costs,load,costs", TWO_UPDATES},
     {"running step=0 revision=0x2000050", "running step=2 revision=0x200005e"},
     .loads = 8},
    {"a mode with no load step",
     {"mode=serial steps=costs", UPDATE},
     .expect = {"warning code=no-load-step", "0 result"}},
    {"a baseline that is not there stops the runs",
     {"baseline=0x2000051", TWO_UPDATES},
     {"baseline outcome=no-match", "1 result outcome=not-reached", "8 cpu"},
     .fails = true},
    {"ladder",
     {"mode=serial,parallel revision=0x2000050,0x200005e", TWO_UPDATES},
     {"result run=0 mode=serial kind=upgrade", "result run=1 mode=parallel kind=upgrade",
      "8 cpu run=0 before=0x200003a after=0x2000050",
      "8 cpu run=1 before=0x2000050 after=0x200005e"},
     8,
     4,
     .check = climbs_two_steps},
    {"a ladder never descends",
     {"mode=serial,parallel revision=0x200005e,0x2000050", TWO_UPDATES},
     {"result run=1 kind=none outcome=refused", "error code=downgrade"},
     4,
     .fails = true},
    {"a second run finds nothing to do",
     {"mode=serial,parallel", UPDATE},
     {"result run=1 kind=none outcome=current writes=0"},
     .loads = 4,
     .peak = 1},
    {"reload",
     {"reload=on", UPDATE, .revision = FAKE_NEW},
     {"result kind=reload outcome=reloaded writes=4", "8 cpu outcome=reloaded",
      "say A reload cannot be verified"},
     .loads = 4},
    {"repeat",
     {"mode=serial,empty reload=on repeat=3", UPDATE},
     {"1 result kind=upgrade run=0", "2 result kind=reload", "3 result kind=empty", "48 cpu",
      "result run=5"},
     .loads = 12,
     .peak = 1},
    {"two load steps",
     {"steps=load,load reload=on", UPDATE},
     {"result run=0 kind=upgrade", "result run=1 kind=reload"},
     .loads = 8},
    {"one package is already current",
     {UPDATE, .quirks = {{QUIRK_REVISION, FAKE_PACKAGE(0), .value = FAKE_NEW}}},
     {"result outcome=updated writes=2", "4 cpu package=0 outcome=current"},
     .loads = 2},
};

/* The rules of the fake machine, and ThreadSanitizer, hold in any order of turns. */
static void shuffled_turns_change_nothing(void **state)
{
    (void)state;
    static const struct {
        const char *options;
        unsigned peak;
    } rows[] = {{"mode=serial", 1},
                {"mode=package nmi=on", 2},
                {"width=3 flush=on", 3},
                {"mode=lead apic=x2apic", 3}};
    for (unsigned seed = 1; seed <= 16; seed++) {
        const struct scenario scenario = {
            .machine = {rows[seed % COUNT_OF(rows)].options, UPDATE, .seed = seed},
            .expect = {ALL_8_UPDATED},
            .loads = 4,
        };
        unsigned peak = scenario_peak(scenario_boot(&scenario), FAKE_EVERY_CPU);
        assert_in_range(peak, 1, rows[seed % COUNT_OF(rows)].peak);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shuffled_turns_change_nothing)};
    return scenario_run_all("modes", modes, COUNT_OF(modes)) +
           scenario_run_all("lists", lists, COUNT_OF(lists)) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
