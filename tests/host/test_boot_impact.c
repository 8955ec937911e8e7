/* What `steps=costs,load,costs` says of an update, on a fake CPU that has every feature. */
#include <string.h>

#include "tests/fake/guest.h"
#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define AVX2 BIT(5)
#define RTM BIT(11)
#define AVX512 BIT(16)
#define RDSEED BIT(18)
#define IBRS BIT(26)
#define SSBD BIT(31)
#define STIBP_IS_ON 0x2

#define AROUND_A_LOAD                                                                              \
    "steps=costs,load,costs", UPDATE, .packages = 1, .cores = 1,                                   \
                                      .features = {AVX2 | RTM | AVX512 | RDSEED, IBRS | SSBD}
#define FULL AROUND_A_LOAD, .cpuid = every_feature, .msr = spec_ctrl
#define NOTHING_MOVED "0 impact verdict=slower", "0 impact verdict=faster"

static uint64_t spec_ctrl_value = STIBP_IS_ON;

static void every_feature(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)subleaf;
    if (leaf == 1)
        answer->ecx |= BIT(26) | BIT(28) | BIT(30);
    if (leaf == 0xD)
        answer->eax = 0x2E7;
}

/* The read of the revision around a load is where the MSRs must be as they were. */
static bool spec_ctrl(uint32_t msr, bool write, uint64_t *value)
{
    static const uint64_t zeros[COUNT_OF(fake_self->system_call_msrs)];
    if (msr == 0x8B && (spec_ctrl_value != STIBP_IS_ON ||
                        memcmp(fake_self->system_call_msrs, zeros, sizeof(zeros)) != 0))
        fake_break("an MSR that a probe did not put back");
    if (msr != 0x48)
        return false;
    if (write && !(*value & STIBP_IS_ON))
        fake_break("a write that clears firmware's bit");
    if (write)
        spec_ctrl_value = *value;
    *value = spec_ctrl_value;
    return true;
}

static bool is_updated(const char *function, const char *wanted)
{
    return fake_self->core->updated && !strcmp(function, wanted);
}

static uint64_t ssbd_costs_threefold(const char *function, uint64_t ticks)
{
    return !strcmp(function, "store_forward") && spec_ctrl_value & BIT(2) ? 3 * ticks : ticks;
}

static uint64_t several_changes(const char *function, uint64_t ticks)
{
    return is_updated(function, "gather_avx2")     ? ticks * 41 / 10
           : is_updated(function, "fill_zeros")    ? ticks * 106 / 100
           : is_updated(function, "jump_crossing") ? ticks * 104 / 100
           : is_updated(function, "rdseed")        ? ticks / 2
                                                   : ticks;
}

static uint64_t transactions_abort(const char *function, uint64_t ticks)
{
    return is_updated(function, "tsx_commit") ? 0 : ticks;
}

/* What lies outside the core keeps its time. */
static uint64_t clock_halves(const char *function, uint64_t ticks)
{
    bool is_outside = !strncmp(function, "rd", 2) || !strcmp(function, "pointer_chain");
    return fake_self->core->updated && !is_outside ? 2 * ticks : ticks;
}

/* Up to 78% more, differently in each series. */
static uint64_t noisy(uint64_t ticks)
{
    static unsigned series;
    return ticks * (100 + series++ / 27 * 7 % 40 * 2 + 10 * fake_self->core->updated) / 100;
}

static uint64_t noisy_chain(const char *function, uint64_t ticks)
{
    return strcmp(function, "load_chain") != 0 ? ticks : noisy(ticks);
}

static uint64_t noisy_pause(const char *function, uint64_t ticks)
{
    return strcmp(function, "pause") != 0 ? ticks : noisy(ticks);
}

static uint64_t all_slower(const char *function, uint64_t ticks)
{
    bool is_probe = strcmp(function, "add_chain") != 0 && strcmp(function, "gauge") != 0;
    return fake_self->core->updated && is_probe ? 3 * ticks : ticks;
}

static bool shows(const struct fake_trace *trace, const char *text)
{
    return memmem(trace->screen, sizeof(trace->screen), text, strlen(text));
}

static uint64_t needs_progress_on_screen(const char *function, uint64_t ticks)
{
    if (!strcmp(function, "pause") && !shows(fake.trace, "Timing the probes: round "))
        fake_break("a probe with no progress on the screen");
    return ticks;
}

static void shows_the_answer_and_no_skip(const struct fake_trace *trace)
{
    assert_true(shows(trace, "Freeze (upgrade)") && shows(trace, "Updated 0x200003a"));
    assert_true(shows(trace, " too noisy to tell.") && shows(trace, "Verdict: PASS"));
    assert_true(shows(trace, " lines are left out.") && shows(trace, "In all: updated=1 "));
    assert_false(shows(trace, "Skipped"));
}

static uint64_t core_becomes_shared(const char *function, uint64_t ticks)
{
    if (is_updated(function, "store_forward"))
        return ticks * 150 / 100;
    return is_updated(function, "gauge")          ? ticks * 130 / 100
           : is_updated(function, "jump_aligned") ? 2 * ticks
                                                  : ticks;
}

/* A neighbour is there two thirds of the time, and the update adds 10% to one chain. */
static uint64_t disturbed_chains(const char *function, uint64_t ticks)
{
    if (is_updated(function, "load_chain"))
        ticks = ticks * 110 / 100;
    else if (strcmp(function, "multiply_chain") != 0 && strcmp(function, "gauge") != 0)
        return ticks;
    return fake.now / (70 * FAKE_MS) % 3 ? ticks * 120 / 100 : ticks;
}

static uint64_t slow_fill(const char *function, uint64_t ticks)
{
    return !strcmp(function, "fill_ones") ? 40 * FAKE_MS : ticks;
}

static void fills_its_time(const struct fake_trace *trace)
{
    assert_in_range(trace->ticks, 18 * FAKE_HZ / 10, 5 * FAKE_HZ);
}

static void ends_in_time(const struct fake_trace *trace)
{
    fills_its_time(trace);
    assert_in_range(scenario_number("cost name=fill-ones", "samples"), 18, 100);
}

static void leaves_no_guest(const struct fake_trace *trace)
{
    assert_int_equal(trace->open_guests, 0);
}

static void hybrid(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    if (leaf == 0)
        answer->eax = 0x1A;
    if (leaf == 7 && !subleaf)
        answer->edx |= BIT(15);
    if (leaf == 0x1A)
        answer->eax = fake_self->core->thread_count == 1 ? 0x20000000 : 0x40000000;
}

static uint64_t small_cores_slow(const char *function, uint64_t ticks)
{
    return is_updated(function, "pause") && fake_self->core->thread_count == 1 ? 3 * ticks : ticks;
}

static void without_vector_registers(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    every_feature(leaf, subleaf, answer);
    if (leaf == 0xD)
        answer->eax = fake_self->core->updated ? 0x3 : 0x7;
}

static const struct scenario rows[] = {
    {"an update that changes nothing, and probes that put everything back",
     {FULL, .loop = ssbd_costs_threefold},
     {NOTHING_MOVED, "cost step=2 name=tsx-commit operations=50 cycles=45.000 noise=0.000",
      "cost step=0 name=store-forward cycles=5.000",
      "cost step=0 name=store-forward-ssbd cycles=15.000", "cost step=0 name=spec-ctrl",
      "speed step=2 mhz=2300 verdict=same", "say No change shown: "},
     .loads = 1},
    {"what moves by more than 5% is named",
     {FULL, .loop = several_changes},
     {"2 impact verdict=slower", "impact from=0 step=2 name=gather-avx2 ratio=4.100 verdict=slower",
      "impact name=jump-crossing ratio=1.040 verdict=same", "1 impact verdict=faster",
      "say gather-avx2 is 4.1 times slower.", "say fill-zeros is 6% slower.",
      "say rdseed is 2.0 times faster.", "cost step=0 name=memory-chain cycles=230.000 ns~100.0"},
     .loads = 1},
    {"a feature that is lost is not used again",
     {FULL, .lost.leaf_7_ebx = RTM | AVX512},
     {"2 impact verdict=gone", "skip step=2 name=gather-avx512", "say tsx-commit is gone"},
     .loads = 1},
    {"TSX that always aborts is gone",
     {FULL, .loop = transactions_abort},
     {"1 impact verdict=gone", "say tsx-commit is gone: every transaction aborts."},
     .loads = 1},
    {"vector instructions need their registers too",
     {AROUND_A_LOAD, .cpuid = without_vector_registers},
     {"2 skip name=gather-avx512", "3 impact verdict=gone"},
     .loads = 1},
    {"a change of clock is not a change of code",
     {FULL, .loop = clock_halves},
     {"0 impact verdict=slower", "impact name=gather-avx2 ratio=1.000 verdict=same",
      "impact name=rdrand ratio=1.000 verdict=same", "impact name=memory-chain verdict=same",
      "impact name=fill-ones verdict=unsure", "speed step=2 mhz=1150 ratio=2.000 verdict=slower",
      "say clock is 2.0 times slower"},
     .loads = 1},
    {"a change within the noise is unsure",
     {FULL, .loop = noisy_chain},
     {NOTHING_MOVED, "impact name=load-chain verdict=unsure", "say No change shown: "},
     .loads = 1},
    {"a suspect that goes by its fastest series gets enough of them",
     {FULL, .loop = noisy_pause},
     {"impact name=pause ratio~1.1"},
     .loads = 1},
    {"the screen shows progress, and then the answer in place of the skips",
     {AROUND_A_LOAD, .has_screen = true, .loop = needs_progress_on_screen},
     {"say Skipped"},
     .loads = 1,
     .check = shows_the_answer_and_no_skip},
    {"more slowdowns than the screen has rows leave it the answer",
     {FULL, .has_screen = true, .loop = all_slower},
     {"say  changed. The rest: "},
     .loads = 1,
     .check = shows_the_answer_and_no_skip},
    {"so is one that came with a busy sibling, unless the probe is latency-bound",
     {FULL, .loop = core_becomes_shared},
     {"2 impact verdict=slower", "0 impact verdict=faster",
      "impact name=store-forward ratio=1.500 verdict=slower",
      "impact name=store-forward-ssbd ratio=1.500 verdict=slower",
      "impact name=jump-aligned ratio=2.000 verdict=unsure",
      "impact name=load-chain verdict=unsure"},
     .loads = 1},
    {"a chain is judged by its undisturbed series",
     {FULL, .loop = disturbed_chains},
     {"impact name=load-chain ratio=1.100 verdict=slower",
      "impact name=multiply-chain ratio=1.000 verdict=same"},
     .loads = 1},
    {"the rounds are spread over the step",
     {"steps=costs", .packages = 1, .cores = 1, .cpuid = every_feature},
     .check = fills_its_time},
    {"a hybrid's two kinds of core share that time",
     {"steps=costs", .packages = 1, .cores = 1, .small_cores = 2, .cpuid = hybrid},
     {"1 core type=efficiency"},
     .check = fills_its_time},
    {"time ends a slow step",
     {"steps=costs", .packages = 1, .cores = 1, .cpuid = every_feature, .loop = slow_fill},
     .check = ends_in_time},
    {"a hybrid has a core of each kind measured",
     {AROUND_A_LOAD, .small_cores = 2, .cpuid = hybrid, .loop = small_cores_slow},
     {"2 core apic=1 type=performance", "2 core apic=4 type=efficiency", "1 impact verdict=slower",
      "impact name=pause@efficiency ratio=3.000", "impact name=pause verdict=same",
      "2 skip name=sibling-pause@efficiency"},
     .loads = 3},
    {"a system call that cannot be set up leaves nothing behind",
     {FULL, .quirks = {{QUIRK_MSR_FAULTS, FAKE_EVERY_CPU, 0xC0000080}}},
     {"2 skip name=syscall", "0 impact name=syscall"},
     .loads = 1},
    {"the guest is closed afterwards",
     {"steps=costs,load,costs", UPDATE, .packages = 1, .cores = 1, .cpuid = fake_vmx_cpuid,
      .msr = fake_vmx_msr},
     {"impact name=vm-exit verdict=same"},
     .loads = 1,
     .check = leaves_no_guest},
    {"too little memory for the fills",
     {FULL, .memory_size = 8 * MIB},
     {"4 skip reason~not enough memory"},
     .loads = 1},
};

int main(void)
{
    return scenario_run_all("impact", rows, COUNT_OF(rows));
}
