/* The memory that is worked on, and the buffer that displaces it from L1D. */
#pragma once

#include <stdbool.h>

#include "kernel/guest/guest.h"

enum {
    /* The work comes in two equal shares, one for each thread of a core. */
    SHARES = 2,
    /* Both shares make 24 KiB, which leaves the host some room in a 32 KiB L1D. */
    LINES_PER_SHARE = 192,
};

/* On the boot CPU, before the others. Later calls do nothing. */
void working_set_create(void);

struct line *working_set_ring(unsigned share);

/* Visits and dirties every line of both shares, each load waiting for the one before. */
void working_set_walk(void);

/* The sequence that Linux's KVM uses where there is no flush MSR. Always true. */
bool working_set_flush_by_software(void);
