/* Which forms a CPU offers, and the inputs on which they are timed. */
#include "costs/forms/forms.h"

#include "costs/controls.h"
#include "kernel/cpu/percpu.h"
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"

/* With every flag already raised, since raising one can cost a pipeline flush. */
#define MXCSR_WHILE_TIMED 0x1FBF

/*
 * Zeros stay zeros, and need no assist. Divisions and roots would take a short cut on them, so they
 * start from 0.7, with the last number below 1 as the divisor. That is also where roots end up.
 */
static const struct {
    uint64_t first, last;
} timed_data[] = {
    [DATA_HALVES] = {0x399A399A399A399A, 0x3BFF3BFF3BFF3BFF},
    [DATA_SINGLES] = {0x3F3333333F333333, 0x3F7FFFFF3F7FFFFF},
    [DATA_DOUBLES] = {0x3FE6666666666666, 0x3FEFFFFFFFFFFFFF},
};

/* In one page, so that no load has the offset of a store and seems to depend on it. */
static struct {
    _Alignas(4096) union form_state in[COUNT_OF(timed_data)];
    union form_state out;
} timed;
static uint32_t words[WORD_80000001_ECX / 32 + 1];
static unsigned widest_file;
static bool is_zen_5;

static bool has(unsigned feature)
{
    return words[feature / 32] & BIT(feature % 32);
}

void forms_survey(void)
{
    struct cpuid basic = processor_leaf(LEAF_FEATURES, 0);
    struct cpuid more = processor_leaf(LEAF_MORE_FEATURES, 0);
    words[WORD_1_ECX / 32] = basic.ecx;
    words[WORD_1_EDX / 32] = basic.edx;
    words[WORD_7_EBX / 32] = more.ebx;
    words[WORD_7_ECX / 32] = more.ecx;
    words[WORD_7_EDX / 32] = more.edx;
    words[WORD_7_1_EAX / 32] = more.eax ? processor_leaf(LEAF_MORE_FEATURES, 1).eax : 0;
    words[WORD_80000001_ECX / 32] = processor_leaf(LEAF_EXTENDED_FEATURES, 0).ecx;
    is_zen_5 = processor_vendor() == VENDOR_AMD && processor_family(basic.eax) == 0x1A;
    /* forms_run moves whole masks, which takes AVX-512BW. Only Xeon Phi lacks that. */
    struct controls controls = controls_read();
    widest_file = controls.avx512 && has(FEATURE_AVX512BW) ? FILE_ZMM
                  : controls.avx                           ? FILE_YMM
                                                           : FILE_XMM;

    for (size_t data = 0; data < COUNT_OF(timed.in); data++) {
        union form_state *in = &timed.in[data];
        for (size_t slot = 0; slot < COUNT_OF(in->vectors); slot++) {
            for (size_t i = 0; i < COUNT_OF(in->vectors[slot]); i++)
                in->vectors[slot][i] = slot < 2 ? timed_data[data].first : timed_data[data].last;
            in->integers[slot] = in->masks[slot] = 0x5A5A5A5A5A5A5A5B;
        }
        in->mxcsr = MXCSR_WHILE_TIMED;
    }
}

bool forms_is_offered(const struct form *form)
{
    return form->file <= widest_file && has(form->needs[0]) && has(form->needs[1]);
}

static bool run(const struct form *form, int32_t code, unsigned turns, const union form_state *in,
                union form_state *out)
{
    struct percpu *self = percpu_self();
    self->after_fault = forms_trapped;
    bool has_run = forms_run(out, in, form->file, code, turns);
    self->after_fault = NULL;
    return has_run;
}

bool forms_repeat(const struct form *form, unsigned count)
{
    const union form_state *in = &timed.in[form->data < DATA_RANDOM_16 ? form->data : 0];
    return run(form, is_zen_5 ? form->paced : form->loop, count / FORM_COPIES + 1, in, &timed.out);
}

bool forms_once(const struct form *form, const union form_state *in, union form_state *out)
{
    *out = *in;
    return run(form, form->check, 1, in, out);
}
