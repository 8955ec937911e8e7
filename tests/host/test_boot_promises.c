/* The safety promises of docs/method.md. tests/mutate/README.md lists each beside its tests. */
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define WINDOW FAKE_FIRST_LOAD_WINDOW
#define SECOND_PACKAGE FAKE_PACKAGE(1)
#define OTHER_STEPPING 0x50657
#define ROME .amd = true, .signature = 0x830F10, .revision = 0x08301055, .updates = {{0x0830107A}}

static bool second_package_is_unlocked(uint32_t msr, bool write, uint64_t *value)
{
    if (msr != 0x1406 || write || fake_self->package != 1)
        return false;
    *value = 0;
    return true;
}

static bool second_package_needs_setup(uint32_t msr, bool write, uint64_t *value)
{
    if (msr != 0x7B || write || fake_self->package != 1)
        return false;
    *value = 0x203;
    return true;
}

static void second_package_has_twice_the_cache(uint32_t leaf, uint32_t subleaf,
                                               struct cpuid *answer)
{
    if (leaf == 4 && subleaf == 0 && fake_self->package == 1)
        answer->ecx = 2 * answer->ecx + 1;
}

#define ONE_PACKAGE_IS(outcome, package)                                                           \
    "1 error", "4 cpu package=" #package " outcome=" outcome, "4 cpu outcome=not-reached",         \
        "result kind=none writes=0 outcome=" outcome

/* In each, the packages differ in one respect, which keeps one of them from loading. */
static const struct scenario all_or_none[] = {
    {"no CPU loads if one has another signature",
     {UPDATE, .quirks = {{QUIRK_SIGNATURE, SECOND_PACKAGE, OTHER_STEPPING}}},
     {ONE_PACKAGE_IS("no-match", 1)},
     .fails = true},
    {"no CPU loads if one has another platform",
     {.updates = {{FAKE_NEW, .platforms = 0x80}}, .quirks = {{QUIRK_PLATFORM, SECOND_PACKAGE, 1}}},
     {ONE_PACKAGE_IS("no-match", 1), "error apic=4 message~platform ID 1"},
     .fails = true},
    {"no CPU loads if one would be downgraded",
     {"revision=0x200005e force=on reload=on", UPDATE,
      .quirks = {{QUIRK_REVISION, SECOND_PACKAGE, FAKE_NEW + 1}}},
     {ONE_PACKAGE_IS("refused", 1), "error code=downgrade"},
     .fails = true},
    {"no CPU loads if one has the cache of an erratum",
     {.signature = 0x406F1,
      .revision = 0x0B000017,
      .updates = {{0x0B000040}},
      .cache_size = 4 * MIB,
      .cpuid = second_package_has_twice_the_cache},
     {ONE_PACKAGE_IS("refused", 1), "error code=erratum-bdx90", "1 update live=no"},
     .fails = true},
    {"no CPU loads if one is locked",
     {UPDATE, .loads_locked = true, .msr = second_package_is_unlocked},
     {ONE_PACKAGE_IS("refused", 0), "error code=loads-locked message~the load is refused",
      "1 update live=no"},
     .fails = true},
    {"no CPU loads if one lacks its set-up",
     {UPDATE, .enumeration = 0x201, .msr = second_package_needs_setup},
     {ONE_PACKAGE_IS("refused", 1), "error code=uniform-unconfigured"},
     .fails = true},
    {"no CPU loads if one cannot give its revision",
     {UPDATE, .quirks = {{QUIRK_REVISION, FAKE_EVERY_CPU, 0}, {QUIRK_MSR_FAULTS, 7, 0x8B}}},
     {"1 error", "error code=faulted apic=7 message~CPU 7 cannot give its revision",
      "7 cpu outcome=not-reached"},
     .fails = true},
    {"no CPU loads if an AMD one cannot give its revision",
     {ROME, .quirks = {{QUIRK_MSR_FAULTS, 7, 0x8B}}},
     {"1 error", "error code=faulted apic=7"},
     .fails = true},
    {"no CPU loads until all have stopped",
     {"timeout=100", UPDATE, .quirks = {{EVENT_HANG, 7, 1, "gather", WINDOW}}},
     {"result outcome=hung writes=0"},
     .fails = true},
};

#define EACH_GETS_ITS_OWN                                                                          \
    "4 cpu package=0 after=0x200005e outcome=updated",                                             \
        "4 cpu package=1 after=0x2000050 outcome=updated", "2 update"

static const struct scenario decided_apart[] = {
    {"each stepping gets its own update",
     {.updates = {{FAKE_NEW}, {0x2000050, OTHER_STEPPING}},
      .quirks = {{QUIRK_SIGNATURE, SECOND_PACKAGE, OTHER_STEPPING}}},
     {EACH_GETS_ITS_OWN},
     4},
    {"each platform gets its own update",
     {.updates = {{FAKE_NEW, .platforms = 0x80}, {0x2000050, .platforms = 0x02}},
      .quirks = {{QUIRK_PLATFORM, SECOND_PACKAGE, 1}}},
     {EACH_GETS_ITS_OWN},
     4},
    {"a newer CPU is left alone",
     {"force=on reload=on", UPDATE, .quirks = {{QUIRK_REVISION, SECOND_PACKAGE, FAKE_NEW + 1}}},
     {"4 cpu package=1 after=0x200005f outcome=current", "result outcome=updated"},
     2},
    {"each kind of CPU is decided once, wherever it lies",
     {"mode=inspect", .updates = {{0x2000065}}, .quirks = {{QUIRK_REVISION, 2, FAKE_NEW}}},
     {"2 warning", "warning apic=0", "warning apic=2"}},
};

/* Left alone, each of these runs and steps would write. */
#define FOUR_RUNS "timeout=100 reload=on mode=serial,parallel steps=load,load"
#define STOPS(outcome) "result run=0 outcome=" outcome, "3 result outcome=not-reached writes=0"

static const struct scenario stops[] = {
    {"a hang stops all further writes",
     {FOUR_RUNS, UPDATE, .quirks = {{EVENT_HANG, 2, 1, "load"}}},
     {STOPS("hung")},
     2,
     .fails = true},
    {"a trap stops all further writes",
     {FOUR_RUNS, UPDATE, .quirks = {{EVENT_MACHINE_CHECK, 2, 1, "load"}}},
     {STOPS("faulted")},
     2,
     .fails = true},
    {"a #GP on the load stops all further writes",
     {FOUR_RUNS, UPDATE, .quirks = {{QUIRK_MSR_FAULTS, 2, 0x79}}},
     {STOPS("faulted")},
     1,
     .fails = true},
    {"a #GP on a sibling's read-back stops all further writes",
     {FOUR_RUNS, UPDATE, .quirks = {{QUIRK_MSR_FAULTS, 3, 0x8B, .window = WINDOW}}},
     {STOPS("faulted")},
     2,
     .fails = true},
    {"a wrong revision stops all further writes",
     {FOUR_RUNS, UPDATE, .quirks = {{QUIRK_REVISION_MINUS_ONE, 2}}},
     {STOPS("mismatch")},
     2,
     .fails = true},
    {"a failure in MSR 0x7C stops all further writes",
     {FOUR_RUNS, UPDATE, .enumeration = 0x201, .quirks = {{QUIRK_LOAD_STATUS, 2, 1}}},
     {STOPS("mismatch")},
     2,
     .fails = true},
    {"a baseline that is ignored stops all further writes",
     {FOUR_RUNS " baseline=0x200005e", UPDATE, .quirks = {{QUIRK_IGNORES_LOAD, 0}}},
     {"baseline outcome=ignored", "4 result outcome=not-reached writes=0"},
     1,
     .fails = true},
    {"an ignored write stops nothing",
     {"mode=serial,parallel", UPDATE, .quirks = {{QUIRK_IGNORES_LOAD, 0}}},
     {"result run=0 outcome=ignored writes=4", "result run=1 outcome=ignored writes=1",
      "2 error message~CPU 0 (and 1 more) ignored the write", "2 error message~silently drops"},
     5,
     .fails = true},
    {"only the leader's ignored write ends a run",
     {"mode=lead width=1", UPDATE, .quirks = {{QUIRK_IGNORES_LOAD, 2}}},
     {"6 cpu outcome=updated"},
     4,
     .fails = true},
    /* The SMIs hold every core between its last wait and its decision to write. */
    {"no write starts once a failure is being reported",
     {UPDATE, .packages = 1,
      .quirks = {{EVENT_SMI, 0, 0, "wait", WINDOW},
                 {EVENT_SMI, 2, 0, "wait", WINDOW},
                 {EVENT_NMI, 3, 0, "wait", WINDOW}}},
     {"error code=nmi apic=3", "result outcome=faulted writes=0"},
     .fails = true},
};

/* Twice its share of 1 MiB for each of a package's CPUs, and a little for the kernel's own data. */
static void has_dirtied_4_mib(const struct fake_trace *trace)
{
    assert_in_range(trace->loads[0].dirty_bytes, 4 * MIB, 4 * MIB + 128 * KIB);
}

static void stops_each_cpu_twice_by_nmi(const struct fake_trace *trace)
{
    assert_int_equal(trace->nmis, 2 * 8);
}

static void serial_floor_is_higher(const struct fake_trace *trace)
{
    (void)trace;
    uint64_t serial = scenario_number("result mode=serial", "floor");
    assert_in_range(serial, 2 * scenario_number("result mode=parallel", "floor"),
                    FAKE_FLUSH_TICKS / 2);
}

static bool forbid_ipis_in_the_window(uint32_t msr, bool write, uint64_t *value)
{
    (void)value;
    if (msr == 0x830 && write && fake_self->in_window)
        fake_break("an IPI inside the window");
    return false;
}

static const struct scenario measures[] = {
    {"spinning CPUs are sent no interrupt",
     {"apic=x2apic", UPDATE, .msr = forbid_ipis_in_the_window},
     .loads = 4},
    {"the floor is taken in the NMI too",
     {"nmi=on", UPDATE},
     .loads = 4,
     .check = stops_each_cpu_twice_by_nmi},
    {"the floor has the run's order and none of its work",
     {"mode=serial,parallel reload=on flush=on", UPDATE, .cores = 6, .seed = 1},
     .loads = 24,
     .check = serial_floor_is_higher},
    {"cache=dirty dirties every line",
     {"cache=dirty", UPDATE},
     {"1 note code=cache-dirty message~512 KiB"},
     4,
     .check = has_dirtied_4_mib},
};

int main(void)
{
    return scenario_run_all("all or none", all_or_none, COUNT_OF(all_or_none)) +
           scenario_run_all("decided apart", decided_apart, COUNT_OF(decided_apart)) +
           scenario_run_all("stops", stops, COUNT_OF(stops)) +
           scenario_run_all("measures", measures, COUNT_OF(measures));
}
