/*
 * The fake machine's side of costs/instructions.h, loops.h and forms/forms.h. A cycle is a tick. An
 * instruction that would trap breaks a rule.
 */
#include "costs/instructions.h"

#include "costs/forms/forms.h"
#include "costs/loops.h"
#include "kernel/cpu/percpu.h"
#include "kernel/cpu/x86.h"
#include "tests/fake/state.h"

#define AVX 0x06
#define AVX512 0xE6

static _Thread_local struct vector_state vectors = {.xcr0 = 1};
static _Thread_local bool has_task_register;

const char instructions_user_code[1], instructions_syscall_entry[1];

/* Touches both ends, so that the sanitizers check the buffer. */
void instructions_displace_l1d(const void *buffer, size_t size)
{
    const volatile char *bytes = buffer;
    (void)bytes[0];
    (void)bytes[size - 1];
}

void instructions_flush_line(const void *line)
{
    (void)*(const volatile char *)line;
}

void instructions_verw(void)
{
    fake_act(200);
}

bool instructions_await_interrupt(unsigned spins)
{
    (void)spins;
    hardware_sleep();
    return true;
}

struct vector_state instructions_enable_vectors(uint32_t components)
{
    if (components &&
        (!(hardware_cpuid(1, 0).ecx & BIT(26)) || components & ~hardware_cpuid(0xD, 0).eax))
        fake_break("XSETBV with a component that the CPU lacks");
    if (vectors.cr4)
        fake_break("CR4.OSXSAVE was left on");
    struct vector_state earlier = vectors;
    vectors = (struct vector_state){CR4_OSXSAVE, vectors.xcr0 | components};
    return earlier;
}

void instructions_restore_vectors(struct vector_state earlier)
{
    vectors = earlier;
}

void instructions_load_task_register(void)
{
    has_task_register = true;
}

void instructions_syscalls(unsigned count, uint64_t user_code)
{
    if (!has_task_register || user_code != (uintptr_t)instructions_user_code)
        fake_break("ring 3 without a TSS or a page");
    fake_act(UINT64_C(70) * count);
}

/* CPUID as it stands, without its cost. */
static bool has(uint32_t leaf, unsigned bit)
{
    struct cpuid answer = {.ebx = fake_features().leaf_7_ebx};
    if (fake.machine.cpuid)
        fake.machine.cpuid(leaf, 0, &answer);
    return (leaf == 1 ? answer.ecx : answer.ebx) & BIT(bit);
}

static bool is_enabled(uint64_t components)
{
    return vectors.cr4 && (vectors.xcr0 & components) == components;
}

static bool run(const char *function, uint64_t ticks, bool is_legal)
{
    if (!is_legal)
        fake_break("an instruction that the CPU lacks, or has not enabled");
    if (fake.machine.loop)
        ticks = fake.machine.loop(function, ticks);
    fake_act(ticks);
    return ticks;
}

#define LOOP(name, cycles, is_legal)                                                               \
    bool loops_##name(unsigned count)                                                              \
    {                                                                                              \
        return run(#name, (uint64_t)count * (cycles), is_legal);                                   \
    }

LOOP(add_chain, 1, true)
LOOP(multiply_chain, 3, true)
LOOP(load_chain, 4, true)
LOOP(gauge, 14, true)
LOOP(busy, 30, true) /* slow, so that a wait takes few calls */
LOOP(gather_avx2, 5, has(7, 5) && is_enabled(AVX))
LOOP(gather_avx512, 10, has(7, 16) && is_enabled(AVX512))
LOOP(rdrand, 400, has(1, 30))
LOOP(rdseed, 400, has(7, 18))
LOOP(jump_crossing, 2, true)
LOOP(jump_aligned, 2, true)
LOOP(interleaved_stores, 3, true)
LOOP(store_forward, 5, true)
LOOP(movsb_short, 30, true)
LOOP(movsb_long, 150, true)
LOOP(locked_add, 18, true)
LOOP(pause, 140, true)
LOOP(cpuid, 100, true)
LOOP(tsx_commit, 45, has(7, 11))

bool loops_fill(unsigned count, void *buffer, size_t size, uint32_t value)
{
    instructions_displace_l1d(buffer, size);
    return run(value ? "fill_ones" : "fill_zeros", count * size / 32,
               has(1, 28) && is_enabled(AVX));
}

/* A ring that closes early would stay in the cache. */
bool loops_pointer_chain(unsigned count, void *const *first)
{
    void *const *line = *first;
    for (unsigned i = 1; i < count; i++, line = *line) {
        if (line == first)
            fake_break("a ring that is shorter than the chain");
    }
    return run("pointer_chain", UINT64_C(230) * count, true);
}

/* A small table of forms. Each name has 16 bytes, and a row's code is twice its name's number. */
#define NAME(number) (16 * (number))
#define FORM(name, family, need, file, data)                                                       \
    {                                                                                              \
        NAME(name), NAME(family), 2 * (name), 2 * (name) + 1, 2 * (name) + 1, 1, {need, need},     \
            file, data, true                                                                       \
    }

const char forms_trapped[1];
const char forms_names[] = "products\0\0\0\0\0\0\0\0"
                           "imul:r32,r32\0\0\0\0"
                           "imul:r64,r64\0\0\0\0"
                           "gathers\0\0\0\0\0\0\0\0\0"
                           "vpgatherdd:xmm\0\0"
                           "vpgatherdd:ymm\0\0"
                           "vpgatherdd:zmm\0\0"
                           "random-sources\0\0"
                           "rdrand:r16\0\0\0\0\0\0"
                           "rdseed:r32\0\0\0\0\0\0"
                           "ciphers\0\0\0\0\0\0\0\0\0"
                           "sha1msg1:xmm";
const struct form forms[] = {
    FORM(1, 0, WORD_1_ECX + 21, FILE_INTEGER, DATA_ZEROS),
    FORM(2, 0, WORD_1_ECX + 21, FILE_INTEGER, DATA_ZEROS),
    FORM(4, 3, WORD_7_EBX + 5, FILE_YMM, DATA_ZEROS),
    FORM(5, 3, WORD_7_EBX + 5, FILE_YMM, DATA_ZEROS),
    FORM(6, 3, WORD_7_EBX + 16, FILE_ZMM, DATA_ZEROS),
    FORM(8, 7, FEATURE_RDRAND, FILE_INTEGER, DATA_RANDOM_16),
    FORM(9, 7, WORD_7_EBX + 18, FILE_INTEGER, DATA_RANDOM_32),
    /* More than a later step lists. */
    [7 ... 456] = FORM(11, 10, WORD_7_EBX + 29, FILE_XMM, DATA_ZEROS),
};
const uint32_t forms_count = COUNT_OF(forms);

/* The zero flag is not defined, and differs each time. */
bool forms_run(union form_state *out, const union form_state *in, unsigned file, int32_t code,
               unsigned turns)
{
    static uint64_t random = 1;
    const struct form *form = forms;
    while (form->check != (code & ~1))
        form++;
    const char *name = forms_names + form->name;
    bool is_legal = (form->needs[0] < WORD_7_EBX || has(7, form->needs[0] % 32)) &&
                    is_enabled(file == FILE_ZMM   ? AVX512
                               : file == FILE_YMM ? AVX
                                                  : 0);
    if (!run(name, UINT64_C(3) * FORM_COPIES * turns, is_legal)) {
        if (percpu_self()->after_fault != forms_trapped)
            fake_break("a trap that nothing catches");
        return false;
    }
    random = random * 6364136223846793005 + 1442695040888963407;
    out->integers[0] = form->data ? random >> 24 : in->integers[0] * in->integers[2];
    out->flags = 1 | (random >> 40 & BIT(6));
    if (fake.machine.result)
        fake.machine.result(name, &out->integers[0], &out->flags);
    return true;
}
