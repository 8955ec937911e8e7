/* The array of CPUs, by APIC ID and in the order of their topology. */
#include "smp/cpus.h"

#include "kernel/log.h"
#include "kernel/memory.h"

struct cpus cpus;

/* Keeps `all` in order of APIC ID. Only IDs are set so far, so only they move. */
static void insert(uint32_t apic_id)
{
    size_t position = cpus.count++;
    for (; position && cpus.all[position - 1].percpu.apic_id > apic_id; position--)
        cpus.all[position].percpu.apic_id = cpus.all[position - 1].percpu.apic_id;
    cpus.all[position].percpu.apic_id = apic_id;
}

void cpus_create(struct cpu_list *list, uint32_t boot_apic_id)
{
    cpus.all = memory_allocate((list->count + 1) * sizeof(struct cpu), "the CPUs' state");
    cpus.by_topology = memory_allocate((list->count + 1) * sizeof(struct cpu *), "the CPUs' state");
    for (size_t i = 0; i < list->count; i++)
        insert(list->apic_ids[i]);
    if (!cpus_find(boot_apic_id)) {
        if (list->count)
            log_warning("boot-cpu-unlisted", "firmware does not list the boot CPU, APIC ID %u",
                        boot_apic_id);
        insert(boot_apic_id);
    }
    for (size_t i = 0; i < cpus.count; i++) {
        cpus.all[i].index = i;
        percpu_set_phase(&cpus.all[i].percpu, "online");
    }
    cpus.boot = cpus_find(boot_apic_id);
    percpu_install(&cpus.boot->percpu);
}

void *cpus_allocate(size_t size)
{
    return memory_allocate(cpus.count * size, "the CPUs' state");
}

struct cpu *cpus_find(uint32_t apic_id)
{
    size_t low = 0;
    size_t high = cpus.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (cpus.all[middle].percpu.apic_id == apic_id)
            return &cpus.all[middle];
        if (cpus.all[middle].percpu.apic_id < apic_id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static bool comes_before(const struct cpu *a, const struct cpu *b)
{
    for (int level = LEVEL_PACKAGE; level >= LEVEL_CORE; level--) {
        if (cpus_share(a, b, level))
            continue;
        if (cpus_share(a, cpus.boot, level) || cpus_share(b, cpus.boot, level))
            return cpus_share(a, cpus.boot, level);
        return a->topology.key[level] < b->topology.key[level];
    }
    return a == cpus.boot;
}

size_t cpus_count_of(enum topology_level level)
{
    size_t count = 0;
    for (size_t i = 0; i < cpus.threads; i++)
        count += cpus_is_first_of(i, level);
    return count;
}

void cpus_sort(void)
{
    /* An insertion sort: APIC IDs are nearly in this order already. */
    for (size_t i = 0; i < cpus.count; i++) {
        struct cpu *cpu = &cpus.all[i];
        if (!cpu->online)
            continue;
        size_t position = cpus.threads++;
        for (; position && comes_before(cpu, cpus.by_topology[position - 1]); position--)
            cpus.by_topology[position] = cpus.by_topology[position - 1];
        cpus.by_topology[position] = cpu;
    }
    cpus.cores = cpus_count_of(LEVEL_CORE);
    cpus.packages = cpus_count_of(LEVEL_PACKAGE);
}
