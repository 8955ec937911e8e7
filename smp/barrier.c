/* Sorts the CPUs into barrier groups, and resets and signals them. */
#include "smp/barrier.h"

#include "kernel/memory.h"

void barrier_create(struct barrier *barrier)
{
    size_t most = cpus.packages + cpus.threads / BARRIER_GROUP_LIMIT;
    barrier->groups = memory_allocate(most * sizeof(struct barrier_group), "the rendezvous");
    barrier->group_of =
        memory_allocate(cpus.count * sizeof(struct barrier_group *), "the rendezvous");

    struct barrier_group *group = NULL;
    for (size_t position = 0; position < cpus.threads; position++) {
        if (!group || cpus_is_first_of(position, LEVEL_PACKAGE) ||
            group->size == BARRIER_GROUP_LIMIT)
            group = &barrier->groups[barrier->group_count++];
        group->size++;
        barrier->group_of[cpus.by_topology[position]->index] = group;
    }
}

void barrier_reset(struct barrier *barrier)
{
    for (unsigned nth = 0; nth < BARRIER_ARRIVALS; nth++) {
        barrier->missing[nth] = barrier->group_count;
        for (unsigned i = 0; i < barrier->group_count; i++)
            barrier->groups[i].missing[nth] = barrier->groups[i].size;
    }
    for (unsigned i = 0; i < barrier->group_count; i++)
        barrier->groups[i].signal = 0;
}

void barrier_signal(struct barrier *barrier, unsigned value)
{
    struct barrier_group *end = barrier->groups + barrier->group_count;
    for (struct barrier_group *group = barrier->groups; group < end; group++)
        atomic_store_explicit(&group->signal, value, memory_order_release);
}
