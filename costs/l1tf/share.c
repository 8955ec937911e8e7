/* The exit handler for one share of a workload. */
#include "costs/l1tf/share.h"

#include "costs/l1tf/bench.h"
#include "kernel/cpu/clock.h"
#include "kernel/lib/string.h"
#include "kernel/reporter.h"
#include "smp/watchdog.h"

static void set_timer(struct share *share)
{
    uint32_t period = share->timer_count;
    share->state.timer = period;
    if (share->cursor.workload->kind == WORKLOAD_TIMER) {
        uint32_t past = (uint32_t)share->exits;
        share->state.timer += workload_jitter(share->cursor.share, past, period) -
                              workload_jitter(share->cursor.share, past + 1, period);
    }
}

void share_begin(struct share *share, const struct workload *workload, unsigned number)
{
    bool timed = workload->kind == WORKLOAD_TIMER;
    *share = (struct share){
        .cursor = {.workload = workload, .share = number},
        .timer_count = timed ? bench_timer_count(WORKLOAD_TIMER_US) : bench_watchdog_count(),
        .stalled_at = UINT64_MAX,
    };
    share->state = guest_working(working_set_ring(number), &share->progress,
                                 workload_next_slice(&share->cursor));
    set_timer(share);
}

/* Exits that keep the guest from ever taking a step are a hang, however busy the host is. */
static void check_progress(struct share *share)
{
    uint64_t steps = share->state.registers.steps_done;
    if (steps != share->stalled_at) {
        share->stalled_at = steps;
        share->stall_deadline = 0;
        percpu_heartbeat(percpu_self());
    } else if (!share->stall_deadline) {
        share->stall_deadline = clock_deadline_ms(watchdog_timeout_ms());
    } else if (clock_has_passed(share->stall_deadline)) {
        watchdog_expire();
    }
}

static void count_exit(struct share *share)
{
    atomic_store_explicit(&share->exits, share->exits + 1, memory_order_relaxed);
}

void share_handle(struct share *share, enum guest_exit exit, const struct share *other)
{
    uint64_t others_progress = other->progress;
    if (reporter_is_claimed())
        reporter_park();
    switch (exit) {
    case GUEST_READ:
        share->state.registers.answer = workload_next_slice(&share->cursor);
        share->is_finished = !share->state.registers.answer;
        share->reads++;
        count_exit(share);
        break;
    case GUEST_TIMER:
        if (share->cursor.workload->kind == WORKLOAD_TIMER)
            count_exit(share);
        else
            share->strays++;
        set_timer(share);
        break;
    case GUEST_KICKED:
        break;
    case GUEST_INTERRUPTED:
        share->strays++;
        break;
    }
    /* A kick follows an exit on the other thread, which checks progress there. */
    if (exit != GUEST_KICKED)
        check_progress(share);
    share->overlap += other->progress - others_progress;
}

bool share_matches(const struct share *share, const struct workload_outcome *expected)
{
    const struct guest_registers *registers = &share->state.registers;
    return registers->steps_done == expected->steps && share->reads == expected->reads &&
           !memcmp(registers->checksum, expected->checksum, sizeof(expected->checksum));
}
