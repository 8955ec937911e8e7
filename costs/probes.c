/* The table of probes. docs/probes.md says what each one times. */
#include "costs/probes.h"

#include "costs/instructions.h"
#include "costs/loops.h"
#include "costs/working_set.h"
#include "kernel/memory.h"

#define SMALLEST_FILL MIB
#define LARGEST_FILL (8 * MIB)

/* One line in each page, which no prefetcher follows, and few enough pages for the TLB. */
#define RING_LINES 256

static uint8_t *ring;
static void *fill_buffer;
static size_t fill_size;

static void **ring_line(unsigned number)
{
    /* The cubes, so that no two strides in a row are equal. Only odd ones are all different. */
    unsigned odd = 2 * (number % RING_LINES) + 1, page = odd * odd * odd / 2 % RING_LINES;
    return (void **)(ring + page * PAGE_SIZE + page * 37 % 64 * UINT64_C(64));
}

void probes_create(void)
{
    working_set_create();
    privileged_create();
    if (!fill_buffer)
        fill_buffer = memory_try_pages(LARGEST_FILL);
    if (!ring)
        ring = memory_try_pages(RING_LINES * PAGE_SIZE);
    for (unsigned i = 0; ring && i < RING_LINES; i++)
        *ring_line(i) = ring_line(i + 1);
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

static const char *needs_memory(const struct controls *controls)
{
    (void)controls;
    return ring ? NULL : "there is not enough memory";
}

static bool evict_ring(unsigned count)
{
    for (unsigned i = 0; i < count * RING_LINES; i++)
        instructions_flush_line(ring_line(i));
    return true;
}

static bool follow_ring(unsigned count)
{
    return loops_pointer_chain(count, ring_line(0));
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
static const struct probe probes[] = {
    {"flush-msr", needs_flush_msr, flush_by_msr, 1, &msr_harness, .set_up = walk},
    {"flush-msr-refill", needs_flush_msr, walk, 1, &msr_harness, flush_by_msr,
     .subtracts_warm = true, .feels_caches = true},
    {"flush-software", NULL, flush_by_software, 1, .set_up = walk},
    {"flush-software-refill", NULL, walk, 1, .set_up = flush_by_software, .subtracts_warm = true,
     .feels_caches = true},
    {"verw", NULL, verw, .operations = 50},
    {"ibpb", needs_ibpb, ibpb, 1, .harness = &msr_harness},
    {"sibling-pause", NULL, pause_and_resume, 1, &pause_harness, .leaves_core = true},

    {"gather-avx2", needs_avx2, loops_gather_avx2, 200, .harness = &vector_harness},
    {"gather-avx512", needs_avx512, loops_gather_avx512, 200, .harness = &vector_harness},
    {"rdrand", needs_rdrand, loops_rdrand, 20, .in_time = true},
    {"rdseed", needs_rdseed, loops_rdseed, 10, .in_time = true},
    {"jump-crossing", NULL, loops_jump_crossing, .operations = 2000},
    {"jump-aligned", NULL, loops_jump_aligned, .operations = 2000},
    {"fill-zeros", needs_fill, fill_zeros, 1, &vector_harness, .leaves_core = true,
     .feels_caches = true},
    {"fill-ones", needs_fill, fill_ones, 1, &vector_harness, .leaves_core = true,
     .feels_caches = true},
    {"interleaved-stores", NULL, loops_interleaved_stores, .operations = 2048},
    {"memory-chain", needs_memory, follow_ring, RING_LINES, .set_up = evict_ring, .in_time = true,
     .feels_caches = true},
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

const size_t probes_count = COUNT_OF(probes);

struct probe probes_row(size_t row)
{
    if (row < probes_count)
        return probes[row];
    const struct form *form = &forms[row - probes_count];
    return (struct probe){forms_names + form->name, .harness = &vector_harness,
                          .is_chain = form->is_latency, .in_time = form->data >= DATA_RANDOM_16,
                          .form = form};
}
