/* One share of a workload while it runs, and the handling of its exits. */
#pragma once

#include "costs/l1tf/adaptive.h"
#include "costs/l1tf/workload.h"
#include "kernel/cpu/percpu.h"
#include "kernel/guest/guest.h"

struct share {
    /* The other thread may read these at any time. */
    CACHE_ALIGNED _Atomic uint64_t progress;
    _Atomic uint64_t exits; /* those that the workload asks for */

    CACHE_ALIGNED struct guest_state state;
    struct workload_cursor cursor;
    struct bucket bucket; /* for `adaptive` */
    bool is_finished;
    uint32_t timer_count;
    uint64_t reads, strays;
    uint64_t overlap; /* steps of the other share while this one's exits were being handled */
    uint64_t stalled_at, stall_deadline;
};

void share_begin(struct share *share, const struct workload *workload, unsigned number);

void share_handle(struct share *share, enum guest_exit exit, const struct share *other);

bool share_matches(const struct share *share, const struct workload_outcome *expected);
