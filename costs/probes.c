/* The table of probes. docs/probes.md says what each one times. */
#include "costs/probes.h"

#include "costs/instructions.h"
#include "costs/loops.h"
#include "costs/working_set.h"
#include "kernel/memory.h"

#define SMALLEST_FILL MIB
#define LARGEST_FILL (8 * MIB)

static void *fill_buffer;
static size_t fill_size;

void probes_create(void)
{
    working_set_create();
    privileged_create();
    if (!fill_buffer)
        fill_buffer = memory_try_pages(LARGEST_FILL);
}

#define NEEDS(control, words)                                                                      \
    static const char *needs_##control(const struct controls *controls)                            \
    {                                                                                              \
        return controls->control ? NULL : "the CPU has no " words;                                 \
    }

NEEDS(flush_msr, "L1D flush MSR")
NEEDS(ibpb, "IBPB")
NEEDS(ibrs, "IBRS")
NEEDS(ssbd, "SSBD in MSR 0x48")
NEEDS(avx, "AVX")
NEEDS(avx2, "AVX2")
NEEDS(avx512, "AVX-512")
NEEDS(rdrand, "RDRAND")
NEEDS(rdseed, "RDSEED")
NEEDS(rtm, "TSX")

/* Also sizes the fill for the calling core. */
static const char *needs_fill(const struct controls *controls)
{
    fill_size = align_down(2 * controls->level_2_size, PAGE_SIZE);
    fill_size = smaller(larger(fill_size, SMALLEST_FILL), LARGEST_FILL);
    return fill_buffer ? needs_avx(controls) : "there is not enough memory";
}

static bool fill_zeros(unsigned count)
{
    return loops_fill(count, fill_buffer, fill_size, 0);
}

static bool fill_ones(unsigned count)
{
    return loops_fill(count, fill_buffer, fill_size, 1);
}

/* Leaves the working set warm and dirty. */
static bool walk(unsigned count)
{
    while (count--)
        working_set_walk();
    return true;
}

static bool flush_by_msr(unsigned count)
{
    while (count && controls_flush_by_msr())
        count--;
    return !count;
}

static bool flush_by_software(unsigned count)
{
    while (count--)
        working_set_flush_by_software();
    return true;
}

static bool verw(unsigned count)
{
    while (count--)
        instructions_verw();
    return true;
}

static bool ibpb(unsigned count)
{
    while (count && controls_ibpb())
        count--;
    return !count;
}

/* Where it can, a sample takes some thousands of cycles: a few TSCs step by dozens of ticks. */
const struct probe probes[PROBE_LIMIT] = {
    {"flush-msr", needs_flush_msr, flush_by_msr, 1, .set_up = walk},
    {"flush-msr-refill", needs_flush_msr, walk, 1, .set_up = flush_by_msr, .subtracts_warm = true},
    {"flush-software", NULL, flush_by_software, 1, .set_up = walk},
    {"flush-software-refill", NULL, walk, 1, .set_up = flush_by_software, .subtracts_warm = true},
    {"verw", NULL, verw, .operations = 50},
    {"ibpb", needs_ibpb, ibpb, .operations = 1},
    {"sibling-pause", NULL, pause_and_resume, 1, &pause_harness, .leaves_core = true},

    {"gather-avx2", needs_avx2, loops_gather_avx2, 200, .harness = &vector_harness},
    {"gather-avx512", needs_avx512, loops_gather_avx512, 200, .harness = &vector_harness},
    {"rdrand", needs_rdrand, loops_rdrand, 20, .leaves_core = true},
    {"rdseed", needs_rdseed, loops_rdseed, 10, .leaves_core = true},
    {"jump-crossing", NULL, loops_jump_crossing, .operations = 2000},
    {"jump-aligned", NULL, loops_jump_aligned, .operations = 2000},
    {"fill-zeros", needs_fill, fill_zeros, 1, &vector_harness, .leaves_core = true},
    {"fill-ones", needs_fill, fill_ones, 1, &vector_harness, .leaves_core = true},
    {"interleaved-stores", NULL, loops_interleaved_stores, .operations = 2048},
    {"movsb-short", NULL, loops_movsb_short, .operations = 100},
    {"movsb-long", NULL, loops_movsb_long, .operations = 20},
    {"locked-add", NULL, loops_locked_add, .operations = 200},
    {"pause", NULL, loops_pause, .operations = 20},
    {"cpuid", NULL, loops_cpuid, .operations = 10},
    {"syscall", NULL, privileged_syscall, 20, .harness = &syscall_harness},
    {"spec-ctrl", needs_ibrs, privileged_write_spec_ctrl, 4, .harness = &spec_ctrl_harness},
    {"store-forward", NULL, loops_store_forward, 500, .is_chain = true},
    {"store-forward-ssbd", needs_ssbd, loops_store_forward, 500, &ssbd_harness, .is_chain = true},
    {"vm-exit", NULL, privileged_vm_exit, 4, .harness = &guest_harness},
    {"tsx-commit", needs_rtm, loops_tsx_commit, 50, .refusal = "every transaction aborts"},

    {"multiply-chain", NULL, loops_multiply_chain, 1000, .is_chain = true},
    {"load-chain", NULL, loops_load_chain, 1000, .is_chain = true},
};
