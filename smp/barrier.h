/*
 * Barriers in two levels. A CPU counts itself into its group, which lies within one package; the
 * last of a group counts the group into the machine. Counters are never polled: waiters poll a
 * signal on another line, which one CPU writes.
 */
#pragma once

#include "smp/cpus.h"

enum {
    BARRIER_GROUP_LIMIT = 32,
};

struct barrier_group {
    OWN_LINE atomic_uint arrivals;
    unsigned size;
    OWN_LINE atomic_uint signal;
};

struct barrier {
    OWN_LINE atomic_uint arrivals;
    OWN_LINE struct barrier_group *groups;
    unsigned group_count;
    struct barrier_group **group_of; /* by CPU index */
};

void barrier_create(struct barrier *barrier);
void barrier_reset(struct barrier *barrier);

/* The caller's `nth` arrival since the reset. True for the last CPU of the machine. */
static inline bool barrier_arrive(struct barrier *barrier, struct barrier_group *group,
                                  unsigned nth)
{
    return atomic_fetch_add(&group->arrivals, 1) + 1 == nth * group->size &&
           atomic_fetch_add(&barrier->arrivals, 1) + 1 == nth * barrier->group_count;
}

/* Raises every group's signal. */
void barrier_signal(struct barrier *barrier, unsigned value);
