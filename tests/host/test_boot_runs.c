/* What a run's records say, down to the last CPU, and what one run leaves to the next. */
#include <string.h>

#include "smp/cpus.h"
#include "tests/fake/guest.h"
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define WINDOW FAKE_FIRST_LOAD_WINDOW
#define TWO_UPDATES .updates = {{FAKE_NEW}, {0x2000050}}
#define TWO_CPUS .packages = 1, .threads = 1
#define NO_EFFECT "1 note code=no-effect"

/* So it takes the core for updated, and does not write. */
static bool misleads_the_first_look(uint32_t msr, bool write, uint64_t *value)
{
    if (msr != 0x8B || write || strcmp(fake_self->phase, "wait") != 0)
        return false;
    *value = (uint64_t)FAKE_NEW << 32;
    return true;
}

static const struct scenario records[] = {
    {"each run announces itself, and names only its own update",
     {"baseline=0x2000050 mode=serial", TWO_UPDATES},
     {"2 start", "start baseline=0x2000050 before=0x200003a",
      "start run=0 mode=serial before=0x2000050", "1 update", "0 update minimum=0x0",
      "0 update member~"},
     8},
    {"an update whose minimum is met is live",
     {"mode=inspect", .updates = {{FAKE_NEW, .minimum = FAKE_OLD}}},
     {"update live=yes"}},
    {"an update for the last CPU alone",
     {TWO_CPUS, .updates = {{FAKE_OLD}, {FAKE_NEW, 0x50657}},
      .quirks = {{QUIRK_SIGNATURE, 1, 0x50657}}},
     {"update signature=0x50657", "result kind=upgrade writes=1"},
     1},
    {"an update from an archive names its member",
     {"mode=inspect", .updates = {{FAKE_NEW, .member = "kernel/06-55-04"}}},
     {"update member=kernel/06-55-04"}},
    {"a spoilt guest on the last CPU",
     {"state=guest", UPDATE, FAKE_VMX, TWO_CPUS, .quirks = {{QUIRK_CORRUPTS_GUEST, 1}}},
     {"1 error", "error code=guest-work apic=1"},
     2,
     .fails = true},
    {"an SMI on the last CPU",
     {UPDATE, .quirks = {{EVENT_SMI, 7, .phase = "siblings"}}},
     {"result smi=1"},
     4},
    {"a failed run fails the boot, even with no error of its own",
     {"mode=serial", UPDATE, .msr = misleads_the_first_look},
     {"1 error", "error code=not-reached message~run 0 ended as not-reached"},
     .fails = true},
    {"flush= with no load", {"flush=on"}, {NO_EFFECT}},
    {"cache= with no load", {"cache=dirty"}, {NO_EFFECT}},
    {"stage= with no load", {"stage=on"}, {NO_EFFECT}},
    {"none of them with no load", {0}, {"0 note code=no-effect"}},
};

static void offer_aperf(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)subleaf;
    answer->ecx |= leaf == 6;
}

/* A warm-up is the only work in these boots that gives an AP heartbeats. */
static bool forbid_a_warm_up(uint32_t msr, bool write, uint64_t *value)
{
    (void)write, (void)value;
    if (msr == 0x8B && fake_self->in_window && fake_self->apic_id && cpus_self()->percpu.heartbeats)
        fake_break("a warm-up");
    return false;
}

#define COLD UPDATE, TWO_CPUS, .cpuid = offer_aperf, .msr = forbid_a_warm_up

static const struct scenario successions[] = {
    {"idle cores are not warmed up", {"state=idle", COLD}, .loads = 2},
    {"nor is any core for the baseline", {"baseline=0x200005e", COLD}, .loads = 2},
    {"a run starts with no writes from the one before",
     {"mode=serial,serial", UPDATE, TWO_CPUS},
     {"result run=1 kind=none writes=0"},
     2},
    {"a cancelled run has the revisions that were last read",
     {"mode=parallel,parallel timeout=100", UPDATE, .quirks = {{EVENT_HANG, 2, 1, "load"}}},
     {"cpu run=1 apic=7 before=0x200005e"},
     4,
     .fails = true},
    {"a trap between two runs is the second one's",
     {"mode=parallel,empty", UPDATE, .quirks = {{EVENT_NMI, 3, 0, "survey", WINDOW}}},
     {"result run=0 outcome=updated", "result run=1 outcome=faulted"},
     4,
     .fails = true},
    {"a run that writes nothing is followed by no survey",
     {"mode=empty,inspect", UPDATE, .quirks = {{QUIRK_MSR_FAULTS, 3, 0x8B, .window = 1}}},
     {"result run=1 outcome=ready"}},
    {"the baseline has no floor, so the second window is a run's",
     {"baseline=0x2000050", TWO_UPDATES, .quirks = {{EVENT_NMI, 3, 0, "gather", 2}}},
     {"baseline outcome=updated", "result outcome=faulted"},
     4,
     .fails = true},
    {"a leader that is already newer does not end the run",
     {"mode=lead", UPDATE, .quirks = {{QUIRK_REVISION, FAKE_PACKAGE(0), FAKE_NEW + 1}}},
     {"4 cpu package=1 outcome=updated"},
     2},
    {"a thousand runs need no more memory than one",
     {"repeat=1000 then=exit", TWO_CPUS, .cores = 1, .memory_size = 192 * KIB, .no_uart = true},
     .ending = ENDING_EXIT_PASS,
     .log_is_lost = true},
};

static void last_cpu_has_twice_the_cache(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    if (leaf == 4 && subleaf == 0 && fake_self->apic_id == 1)
        answer->ecx = 2 * answer->ecx + 1;
}

/* The fake's clock stands still while a CPU writes to memory, so no time-out could show this. */
static bool has_made_progress_before_loading(uint32_t msr, bool write, uint64_t *value)
{
    (void)write, (void)value;
    if (msr == 0x8B && fake_self->in_window && fake_self->apic_id &&
        cpus_self()->percpu.heartbeats != 2)
        fake_break("not one heartbeat for each MiB dirtied");
    return false;
}

static const struct scenario dirtying[] = {
    {"the largest cache sets the amount, once for all runs",
     {"cache=dirty reload=on repeat=2", UPDATE, TWO_CPUS, .cpuid = last_cpu_has_twice_the_cache},
     {"1 note code=cache-dirty", "note message~each CPU dirties 2048 KiB", "0 warning"},
     4},
    {"the last CPU alone is short of memory",
     {"cache=dirty", UPDATE, .cores = 1, .threads = 1, .nodes = 1, .memory_size = 3840 * KIB},
     {"warning code=cache-dirty message~1024 KiB instead of 2048 KiB"},
     2},
    {"a cache of unknown size counts as 2 MiB, and dirtying it as progress",
     {"cache=dirty", TWO_CPUS, .amd = true, .signature = 0x830F10, .revision = 0x08301055,
      .updates = {{0x0830107A}}, .msr = has_made_progress_before_loading},
     {"note message~each CPU dirties 2048 KiB"},
     2},
};

int main(void)
{
    return scenario_run_all("records", records, COUNT_OF(records)) +
           scenario_run_all("successions", successions, COUNT_OF(successions)) +
           scenario_run_all("dirtying", dirtying, COUNT_OF(dirtying));
}
