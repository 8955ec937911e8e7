/* Takes one run of pages from each node, and divides it among that node's CPUs. */
#include "smp/numa.h"

#include "kernel/log.h"
#include "smp/cpus.h"

#define NO_NODE UINT32_MAX

static struct bytes srat;

void numa_open(const struct acpi *acpi)
{
    srat = acpi_find(acpi, "SRAT", 0);
}

static uint8_t *try_on_node(uint32_t node, size_t size)
{
    uint8_t *pages = NULL;
    struct memory_range range;
    for (size_t cursor = 0; !pages && srat_next_range(srat, node, &cursor, &range);)
        pages = memory_try_pages_within(size, range);
    return pages;
}

/* The first of `count` blocks that lie end to end. One run keeps the page tables small. */
static struct numa_block take(uint32_t node, size_t count, size_t size, size_t least,
                              const char *purpose)
{
    for (;; size = larger(align_up(size / 2, PAGE_SIZE), least)) {
        uint8_t *pages = try_on_node(node, count * size);
        if (pages)
            return (struct numa_block){pages, size};
        pages = size > least ? memory_try_pages(count * size) : memory_pages(count * size, purpose);
        if (!pages)
            continue;
        if (srat.size)
            log_warning("remote-memory",
                        "%zu CPUs get the memory for %s from another node, since the SRAT gives "
                        "theirs none that is free; their times may be longer than under an OS",
                        count, purpose);
        return (struct numa_block){pages, size};
    }
}

struct numa_block *numa_allocate(size_t wanted, size_t least, const char *purpose)
{
    struct numa_block *blocks = memory_allocate(cpus.count * sizeof(*blocks), purpose);
    uint32_t *nodes = memory_allocate(cpus.count * sizeof(*nodes), purpose);
    for (size_t i = 0; i < cpus.count; i++) {
        if (!srat_cpu_node(srat, cpus.all[i].percpu.apic_id, &nodes[i]))
            nodes[i] = NO_NODE;
    }
    for (size_t first = 0; first < cpus.count; first++) {
        if (blocks[first].data)
            continue;
        size_t count = 0;
        for (size_t i = first; i < cpus.count; i++)
            count += nodes[i] == nodes[first];
        struct numa_block next = take(nodes[first], count, wanted, least, purpose);
        for (size_t i = first; i < cpus.count; i++) {
            if (nodes[i] == nodes[first]) {
                blocks[i] = next;
                next.data += next.size;
            }
        }
    }
    return blocks;
}
