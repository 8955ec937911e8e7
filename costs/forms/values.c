/* Runs each form on fixed inputs, on every core, and compares digests of its defined results. */
#include "costs/forms/values.h"

#include "costs/core.h"
#include "costs/probes.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "kernel/summary.h"

#define ARITHMETIC_FLAGS 0x8D5
#define CARRY BIT(0)
#define MXCSR_AT_RESET 0x1F80
#define MIXER UINT64_C(0x9E3779B97F4A7C15)

enum {
    /* Two digests that no result gives. */
    NOT_OFFERED,
    TRAPPED,

    /* A hybrid's two kinds of core may approximate differently. */
    KINDS = 2,
    MOST_LOGGED = 50,

    DRAWS = 512,
    /* At 16 bits, a sound source has as many zeros, or repeats, in one check in 10^15. */
    TOO_MANY = 6,
    /* From so many numbers on, every bit must have had both values. */
    ENOUGH = 64,
};

enum problem {
    STUCK,
    ZEROS,
    CORES,
    CHANGED,
    PROBLEMS
};

static const char *const problems[PROBLEMS][2] = {
    {"stuck", "is STUCK"},
    {"zeros", "gives ZERO as a success far too often"},
    {"cores", "gives results that DIFFER between cores"},
    {"changed", "gives results that have CHANGED"},
};

/* Each set of inputs is pseudo-random words, of which these bits are kept, and these set. */
static const uint64_t shapes[][2] = {
    {UINT64_MAX, 0},
    {UINT64_MAX, 0},
    {0x83FF83FF83FF83FF, 0x4000400040004000}, /* floating point of like size, in any format */
    {0x81FF81FF81FF81FF, 0x3C003C003C003C00},
    {0x0303030303030303, 0}, /* lanes that are often equal */
    {0x0000000F0000000F, 1}, /* counts and indices within range */
    {0xE, 1},
    {0, 0x8000000080008081}, /* all operands equal */
};

static union form_state inputs[COUNT_OF(shapes)];
static struct result {
    uint32_t digest[KINDS], earlier[KINDS];
    bool has[PROBLEMS];
    uint32_t apic_id; /* of the last core that showed one */
} * results;
static unsigned cores;

static uint64_t mix(uint64_t state, uint64_t word)
{
    state = (state ^ word) * MIXER;
    return state ^ state >> 29;
}

static void create(void)
{
    results = memory_allocate(forms_count * sizeof(*results), "the forms' results");
    uint64_t random = 0;
    for (size_t set = 0; set < COUNT_OF(inputs); set++) {
        for (size_t i = 0; i < COUNT_OF(inputs[set].words); i++) {
            random = mix(random, MIXER + i);
            inputs[set].words[i] = (random & shapes[set][0]) | shapes[set][1];
        }
        inputs[set].flags = random & ARITHMETIC_FLAGS;
        inputs[set].mxcsr = MXCSR_AT_RESET;
    }
}

static uint32_t digest_of(const struct form *form)
{
    uint64_t digest = 0;
    for (size_t set = 0; set < COUNT_OF(inputs); set++) {
        union form_state out;
        if (!forms_once(form, &inputs[set], &out))
            return TRAPPED;
        out.flags &= form->defined_flags;
        for (size_t i = 0; i < COUNT_OF(out.words); i++)
            digest = mix(digest, out.words[i]);
    }
    return (uint32_t)larger(digest >> 32, TRAPPED + 1);
}

/* RDSEED may run dry, and then shows nothing. Gives a problem, or PROBLEMS. */
static enum problem draw(const struct form *form, uint32_t *digest)
{
    uint64_t mask = UINT64_MAX >> (64 - form->data), ones = 0, zeros = 0, last = 0;
    unsigned successes = 0, nothings = 0, repeats = 0;
    *digest = TRAPPED;
    for (unsigned i = 0; i < DRAWS; i++) {
        union form_state out;
        if (!forms_once(form, &inputs[0], &out))
            return PROBLEMS;
        if (!(out.flags & CARRY))
            continue;
        uint64_t number = out.integers[0] & mask;
        repeats += successes++ && number == last;
        nothings += !number;
        ones |= last = number;
        zeros |= ~number;
    }
    *digest = TRAPPED + 1;
    if (successes ? successes >= ENOUGH && (ones & zeros) != mask
                  : form->needs[0] == FEATURE_RDRAND)
        return STUCK;
    return nothings >= TOO_MANY ? ZEROS : repeats >= TOO_MANY ? STUCK : PROBLEMS;
}

static void check_core(unsigned thread, void *context)
{
    (void)thread;
    (void)context;
    bool kind = controls_read().core_type == CORE_EFFICIENCY;
    forms_survey();
    vector_harness.begin();
    for (size_t i = 0; i < forms_count; i++) {
        if (!forms_is_offered(&forms[i]))
            continue;
        struct result *result = &results[i];
        uint32_t digest;
        enum problem problem = PROBLEMS;
        if (forms[i].data >= DATA_RANDOM_16)
            problem = draw(&forms[i], &digest);
        else
            digest = digest_of(&forms[i]);
        if (!result->digest[kind])
            result->digest[kind] = digest;
        if (digest != result->digest[kind])
            problem = CORES;
        else if (result->earlier[kind] > TRAPPED && digest != result->earlier[kind])
            problem = CHANGED;
        if (problem != PROBLEMS) {
            result->has[problem] = true;
            result->apic_id = percpu_self()->apic_id;
        }
        percpu_heartbeat(percpu_self());
    }
    vector_harness.end();
    cores++;
}

static void report(unsigned step, size_t form, enum problem problem)
{
    const char *name = forms_names + forms[form].name;
    log_record("value", "step=%u name=%s problem=%s apic=%u", step, name, problems[problem][0],
               results[form].apic_id);
    summary_line(SUMMARY_HARM, "In step %u, %s %s.", step, name, problems[problem][1]);
}

void values_check(unsigned step)
{
    static unsigned last_step;
    bool is_first = !results;
    if (is_first)
        create();
    for (struct result *result = results; result < results + forms_count; result++)
        *result = (struct result){.earlier = {result->digest[0], result->digest[1]}};
    cores = 0;
    core_visit_all("values", check_core, NULL);

    unsigned checked = 0, wrong = 0;
    for (size_t form = 0; form < forms_count; form++) {
        checked += results[form].digest[0] > TRAPPED || results[form].digest[1] > TRAPPED;
        for (enum problem problem = 0; problem < PROBLEMS; problem++) {
            if (results[form].has[problem] && ++wrong <= MOST_LOGGED)
                report(step, form, problem);
        }
    }
    log_open("values");
    log_keys("step=%u forms=%u cores=%u wrong=%u", step, checked, cores, wrong);
    if (!is_first)
        log_keys("from=%u", last_step);
    log_close();
    last_step = step;
    summary_line(wrong ? SUMMARY_RESULT : SUMMARY_DETAIL,
                 "Step %u checked the results of %u forms on every core: %u wrong.", step, checked,
                 wrong);
}

uint32_t values_digest(size_t form, enum core_type type)
{
    return results[form].digest[type == CORE_EFFICIENCY];
}
