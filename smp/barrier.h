/*
 * Barriers in two levels. A CPU counts itself off in its group, which lies within one package; the
 * last of a group counts the group off in the machine. Counters are never polled: waiters poll a
 * signal on another line, which one CPU writes.
 */
#pragma once

#include "smp/cpus.h"

enum {
    BARRIER_GROUP_LIMIT = 32,
    /* Arrivals between two resets, numbered from 1. */
    BARRIER_ARRIVALS = 4,
};

struct barrier_group {
    CACHE_ALIGNED atomic_uint signal; /* first, which saves a register in the window */
    CACHE_ALIGNED atomic_uint missing[BARRIER_ARRIVALS];
    unsigned size;
};

struct barrier {
    CACHE_ALIGNED atomic_uint missing[BARRIER_ARRIVALS];
    CACHE_ALIGNED struct barrier_group *groups;
    unsigned group_count;
    struct barrier_group **group_of; /* by CPU index */
};

void barrier_create(struct barrier *barrier);
void barrier_reset(struct barrier *barrier);

/* The caller's `nth` arrival since the reset. True for the last CPU of the machine. */
static inline bool barrier_arrive(struct barrier *barrier, struct barrier_group *group,
                                  unsigned nth)
{
    return atomic_fetch_sub(&group->missing[nth - 1], 1) == 1 &&
           atomic_fetch_sub(&barrier->missing[nth - 1], 1) == 1;
}

/* Raises every group's signal. */
void barrier_signal(struct barrier *barrier, unsigned value);
