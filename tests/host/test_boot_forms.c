/* `steps=instructions` on the fake machine's small table of forms, and cores that disagree. */
#include <string.h>

#include "tests/fake/scenario.h"
#include "tests/fake/state.h"

#define AVX2 BIT(5)
#define AVX512 (BIT(16) | BIT(30))
#define RDSEED BIT(18)
#define SHA BIT(29)
#define GDS_NO BIT(26)
#define RFDS_NO BIT(27)

#define TWO_CORES .packages = 1, .cores = 2, .threads = 1
#define USUAL TWO_CORES, .cpuid = vectors, .features.leaf_7_ebx = AVX2 | AVX512 | RDSEED
#define AROUND_A_LOAD "steps=instructions,load,instructions", UPDATE, USUAL
#define ALONE "steps=instructions", USUAL

static void vectors(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    (void)subleaf;
    if (leaf == 1)
        answer->ecx |= BIT(26) | BIT(28) | BIT(30);
    if (leaf == 0xD)
        answer->eax = 0xE7;
}

static bool is_updated(const char *form, const char *start)
{
    return fake_self->core->updated && !strncmp(form, start, strlen(start));
}

static uint64_t slow_gathers(const char *form, uint64_t ticks)
{
    return is_updated(form, "vpgatherdd:zmm") ? ticks * 43 / 10
           : is_updated(form, "vpgather")     ? ticks * 38 / 10
           : is_updated(form, "imul:r32")     ? ticks * 104 / 100
                                              : ticks;
}

static uint64_t slow_ciphers(const char *form, uint64_t ticks)
{
    return is_updated(form, "sha") ? 2 * ticks : is_updated(form, "imul:r64") ? 3 * ticks : ticks;
}

/* For just as long as every form is sampled, and unseen by the gauge. */
static uint64_t slow_for_a_while(const char *form, uint64_t ticks)
{
    static uint64_t since;
    if (!is_updated(form, "imul:r64"))
        return ticks;
    since = since ? since : fake.now;
    return fake.now - since < 1400 * FAKE_MS ? 2 * ticks : ticks;
}

/* From the load until well past the first half of the step. */
static uint64_t neighbour_for_a_while(const char *form, uint64_t ticks)
{
    static uint64_t since;
    if (!is_updated(form, "imul") && !is_updated(form, "gauge"))
        return ticks;
    since = since ? since : fake.now;
    return fake.now - since < 2000 * FAKE_MS ? ticks * 3 / 2 : ticks;
}

/* Zen 3 holds back loads unless heavy work goes on, which the gauge hardly shows. */
static uint64_t needs_heavy_work(const char *form, uint64_t ticks)
{
    static uint64_t light;
    light = strcmp(form, "busy") != 0 ? light + ticks : 0;
    if (light > 200000)
        fake_break("light work for longer than a series takes");
    return ticks;
}

static uint64_t one_traps(const char *form, uint64_t ticks)
{
    return strcmp(form, "vpgatherdd:ymm") != 0 ? ticks : 0;
}

static uint64_t one_begins_to_trap(const char *form, uint64_t ticks)
{
    return is_updated(form, "vpgatherdd:ymm") ? 0 : ticks;
}

static void wrong_product(const char *form, uint64_t *value, uint64_t *flags)
{
    *value ^= is_updated(form, "imul:r64") ? BIT(63) : 0;
    *flags ^= is_updated(form, "imul:r32");
}

static void wrong_on_one_core(const char *form, uint64_t *value, uint64_t *flags)
{
    *value += fake_self->apic_id && !strcmp(form, "imul:r64,r64") && *flags;
}

/* As Zen 2's RDRAND did, and Zen 5's RDSEED about one time in ten. */
static void bad_random_sources(const char *form, uint64_t *value, uint64_t *flags)
{
    if (!strcmp(form, "rdrand:r16") && *flags)
        *value = UINT64_MAX;
    if (!strcmp(form, "rdseed:r32") && *value % 10 == 0)
        *value = 0;
}

static void nothing_is_random(const char *form, uint64_t *value, uint64_t *flags)
{
    if (!strncmp(form, "rd", 2))
        *value = *flags = 0;
}

static void one_bit_is_stuck(const char *form, uint64_t *value, uint64_t *flags)
{
    *value |= !strcmp(form, "rdseed:r32") && *flags ? BIT(31) : 0;
}

static void hybrid(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    if (leaf == 0)
        answer->eax = 0x1A;
    if (leaf == 6)
        answer->eax = fake_self->core->thread_count;
    if (leaf == 7 && !subleaf)
        answer->edx |= BIT(15) | BIT(29);
    if (leaf == 0x1A)
        answer->eax = fake_self->core->thread_count == 1 ? 0x20000000 : 0x40000000;
}

static void differs_by_kind(const char *form, uint64_t *value, uint64_t *flags)
{
    *value += fake_self->core->thread_count + *form + (*flags & 1);
}

static bool small_cores_lack_gds_no(uint32_t msr, bool write, uint64_t *value)
{
    if (msr == 0x10A && !write)
        *value = fake_self->core->thread_count == 1 ? 0 : GDS_NO | RFDS_NO;
    return msr == 0x10A;
}

static void state_differs(uint32_t leaf, uint32_t subleaf, struct cpuid *answer)
{
    answer->ecx |= leaf == 1 && !subleaf && fake_self->apic_id ? BIT(27) : 0;
}

static const struct scenario rows[] = {
    {"an update that changes nothing prints one bound for all",
     {AROUND_A_LOAD},
     {"7 form step=0", "form name=imul:r64,r64 cycles=3.000 kind=latency", "0 form step=2",
      "1 impact", "impact name=other-forms count=7 verdict=same", "0 value",
      "values step=2 from=0 forms=7 cores=2 wrong=0", "forms step=0 timed=7 trapped=0 absent=450"},
     .loads = 2},
    {"what moved is named, and said by family",
     {AROUND_A_LOAD, .loop = slow_gathers},
     {"3 impact family=gathers of=3 verdict=slower", "3 form step=2",
      "say all 3 gathers are 3.8 to 4.3 times slower.",
      "impact name=other-forms count=4 ratio=1.000 noise~0.04"},
     .loads = 2},
    {"of too many slowdowns the worst are listed, and the bound covers the rest",
     {"steps=instructions,load,instructions", UPDATE, TWO_CORES, .features.leaf_7_ebx = SHA,
      .loop = slow_ciphers},
     {"400 impact verdict=slower", "impact name=imul:r64,r64 ratio=3.000",
      "impact name=other-forms count=52 noise~1.0"},
     .loads = 2},
    {"a suspect is measured again",
     {AROUND_A_LOAD, .loop = slow_for_a_while},
     {"0 impact verdict=slower", "say Nothing moved"},
     .loads = 2},
    {"what is undecided is sampled until the core is quiet",
     {AROUND_A_LOAD, .loop = neighbour_for_a_while},
     {"say Nothing moved"},
     .loads = 2},
    {"the core is kept at heavy work between series",
     {AROUND_A_LOAD, .loop = needs_heavy_work},
     {"say Nothing moved"},
     .loads = 2},
    {"a form that traps is named, and the step goes on",
     {AROUND_A_LOAD, .loop = one_traps},
     {"2 skip name=vpgatherdd:ymm reason~traps", "2 forms timed=6 trapped=1", "0 value"},
     .loads = 2},
    {"one that begins to trap is gone, and wrong",
     {AROUND_A_LOAD, .loop = one_begins_to_trap},
     {"impact name=vpgatherdd:ymm verdict=gone", "1 value problem=changed"},
     .loads = 2},
    {"forms that CPUID no longer offers do not run",
     {AROUND_A_LOAD, .lost.leaf_7_ebx = AVX2},
     {"impact name=gathers count=2 of=3 verdict=gone", "say 2 of 3 gathers are gone", "0 value"},
     .loads = 2},
    {"a changed bit or flag is named",
     {AROUND_A_LOAD, .result = wrong_product},
     {"2 value step=2 problem=changed", "values step=2 wrong=2",
      "say imul:r64,r64 gives results that have CHANGED"},
     .loads = 2},
    {"cores that differ are named without a load",
     {ALONE, .result = wrong_on_one_core},
     {"1 value", "value step=0 name=imul:r64,r64 problem=cores apic=1"}},
    {"random sources that are stuck, or succeed with zero",
     {ALONE, .result = bad_random_sources},
     {"2 value", "value name=rdrand:r16 problem=stuck", "value name=rdseed:r32 problem=zeros"}},
    {"RDSEED may run dry, but RDRAND may not",
     {ALONE, .result = nothing_is_random},
     {"1 value", "value name=rdrand:r16 problem=stuck"}},
    {"one stuck bit is enough", {ALONE, .result = one_bit_is_stuck}, {"1 value problem=stuck"}},
    {"forms=all prints what a comparison on the desk needs",
     {"steps=instructions,instructions forms=all", USUAL},
     {"3 form step=1 family=gathers gauge=0.560"}},
    {"a hybrid's kinds are compared each with its own",
     {"steps=instructions", .packages = 1, .cores = 1, .small_cores = 2, .cpuid = hybrid,
      .result = differs_by_kind},
     {"0 value", "0 warning", "values cores=3", "form name=imul:r64,r64@efficiency"}},
    {"but its cores must agree on GDS",
     {"mode=empty", .packages = 1, .cores = 1, .small_cores = 2, .cpuid = hybrid,
      .msr = small_cores_lack_gds_no},
     {"warning code=cpus-disagree message~only some have GDS_NO", "never say RFDS_NO"}},
    {"state is no disagreement", {"mode=empty", .cpuid = state_differs}, {"0 warning"}},
};

int main(void)
{
    return scenario_run_all("forms", rows, COUNT_OF(rows));
}
