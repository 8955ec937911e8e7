/* The guests' rings of cache lines, and the software L1D flush. */
#include "costs/working_set.h"

#include "costs/instructions.h"
#include "kernel/lib/string.h"
#include "kernel/memory.h"

/* Twice the L1D of the affected CPUs, whose replacement is not strictly least recently used. */
#define DISPLACING_SIZE (64 * KIB)

static struct line *lines;
static uint8_t *displacing;

void working_set_create(void)
{
    if (lines)
        return;
    lines = memory_pages(sizeof(struct line) * SHARES * LINES_PER_SHARE, "the working set");
    for (unsigned share = 0; share < SHARES; share++)
        guest_link_ring(working_set_ring(share), LINES_PER_SHARE, share + 1);

    /* Pages that differ cannot be merged by a hypervisor below. */
    displacing = memory_pages(DISPLACING_SIZE, "the software flush");
    for (size_t page = 0; page < DISPLACING_SIZE / PAGE_SIZE; page++)
        memset(displacing + page * PAGE_SIZE, (int)page + 1, PAGE_SIZE);
}

struct line *working_set_ring(unsigned share)
{
    return lines + (size_t)share * LINES_PER_SHARE;
}

void working_set_walk(void)
{
    for (unsigned share = 0; share < SHARES; share++) {
        volatile struct line *line = working_set_ring(share);
        for (unsigned i = 0; i < LINES_PER_SHARE; i++, line = line->next)
            line->scratch = i;
    }
}

bool working_set_flush_by_software(void)
{
    instructions_displace_l1d(displacing, DISPLACING_SIZE);
    return true;
}
