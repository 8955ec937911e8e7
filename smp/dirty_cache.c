/* `cache=dirty`: a buffer for each CPU, twice its share of the caches. */
#include "smp/dirty_cache.h"

#include "kernel/cpu/processor.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "smp/dispatch.h"
#include "smp/numa.h"

#define LINE_SIZE 64
#define SHARE_IF_UNKNOWN (2 * MIB)

static const struct numa_block *buffers;

static void read_share(struct cpu *self, void *context)
{
    uint64_t *shares = context;
    shares[self->index] = processor_cache_sizes().thread_share;
}

/* The largest of any CPU: the cores of a hybrid differ. */
static size_t wanted_share(void)
{
    uint64_t *shares = memory_allocate(cpus.count * sizeof(*shares), "cache=dirty");
    dispatch_all("prepare", read_share, shares);
    uint64_t largest = 0;
    for (size_t i = 0; i < cpus.count; i++)
        largest = larger(largest, shares[i]);
    /* CPUID divides a cache among the threads that could exist, up to twice those that do. */
    return align_up(largest ? 2 * largest : SHARE_IF_UNKNOWN, PAGE_SIZE);
}

void dirty_cache_prepare(void)
{
    if (buffers)
        return;
    size_t wanted = wanted_share();
    buffers = numa_allocate(wanted, PAGE_SIZE, "cache=dirty");
    size_t share = wanted;
    for (size_t i = 0; i < cpus.count; i++)
        share = smaller(share, buffers[i].size);
    if (share < wanted)
        log_warning("cache-dirty",
                    "memory is short, so a CPU dirties as little as %lu KiB instead of %lu KiB",
                    share / KIB, wanted / KIB);
    else
        log_note("cache-dirty", "each CPU dirties %lu KiB", share / KIB);
}

void dirty_cache_fill(struct cpu *self)
{
    volatile uint8_t *buffer = buffers[self->index].data;
    size_t share = buffers[self->index].size;
    for (size_t offset = 0; offset < share; offset += LINE_SIZE) {
        /* Not zero: some cores drop a store of zeros to a line of zeros. */
        buffer[offset] = (uint8_t)(buffer[offset] + 1) | 0x80;
        if (offset % MIB == 0)
            percpu_heartbeat(&self->percpu);
    }
}
