/* The machine's CPUs, once they are listed. An APIC ID is never an index. */
#pragma once

#include "kernel/cpu/percpu.h"
#include "kernel/firmware/cpu_list.h"
#include "smp/topology.h"

struct cpu;
typedef void (*cpu_work)(struct cpu *self, void *context);

struct cpu {
    CACHE_ALIGNED struct percpu percpu;
    /* While it waits for another CPU: until this signal reaches this value. */
    const atomic_uint *_Atomic awaited;
    atomic_uint awaited_value;
    /* Asleep or in a guest, where it cannot park, but starts nothing either. */
    atomic_bool awaits_ipi;

    /* Fixed once the CPU is online. */
    atomic_bool online;
    bool x2apic;
    bool counts_smis;
    bool counts_cycles; /* by APERF and MPERF */
    size_t index;       /* in cpus.all, and in every array that has an entry for each CPU */
    struct topology topology;
    unsigned wave;      /* of its core, in a ramp */
    int64_t tsc_offset; /* this CPU's TSC minus the boot CPU's */

    /* Orders from the boot CPU. */
    CACHE_ALIGNED atomic_uint ordered;
    atomic_uint completed;
    cpu_work work;
    void *context;

    /* Set by the reporter on a CPU that it names as hung. */
    bool hung;
};

extern struct cpus {
    struct cpu *all; /* by APIC ID */
    size_t count;
    struct cpu *boot;
    /* Every online CPU, those that share a core, die or package together, the boot CPU's first. */
    struct cpu **by_topology;
    size_t threads, cores, packages;
} cpus;

/* Adds the boot CPU if the list lacks it, and moves the boot CPU's state to its entry. */
void cpus_create(struct cpu_list *list, uint32_t boot_apic_id);

/* A zeroed array with an entry of that size for each CPU. */
void *cpus_allocate(size_t size);

/* NULL if that ID is not listed. */
struct cpu *cpus_find(uint32_t apic_id);

/* Fills `by_topology` and the counts from the CPUs that are online. */
void cpus_sort(void);

static inline struct cpu *cpus_self(void)
{
    return (struct cpu *)percpu_self();
}

static inline bool cpus_share(const struct cpu *a, const struct cpu *b, enum topology_level level)
{
    return a->topology.key[level] == b->topology.key[level];
}

/* Whether `by_topology[position]` is the first CPU of its core, package and so on. */
static inline bool cpus_is_first_of(size_t position, enum topology_level level)
{
    return !position ||
           !cpus_share(cpus.by_topology[position], cpus.by_topology[position - 1], level);
}

/* How many cores, packages and so on there are. */
size_t cpus_count_of(enum topology_level level);
