/* Runs one workload under one policy: the scheduling loops of the two threads. */
#include "costs/l1tf/trial.h"

#include "costs/l1tf/bench.h"
#include "costs/l1tf/pair.h"
#include "costs/l1tf/policy.h"
#include "costs/l1tf/share.h"
#include "kernel/lib/bytes.h"
#include "kernel/lib/string.h"

enum {
    /* A thread that runs both shares time-slices them, so that they end together. */
    QUANTA_PER_SECOND = 1000,
};

static struct {
    struct share shares[SHARES];
    struct {
        CACHE_ALIGNED uint64_t pauses;
        uint64_t flushes;
        struct counts counts;
    } threads[THREAD_LIMIT];
    CACHE_ALIGNED const struct policy_row *policy;
    atomic_bool smt_off; /* adaptive's choice; it changes only while no guest runs */
    unsigned to_smt_off, to_gang;
    uint64_t ticks;
} run;

static enum guest_exit enter(unsigned thread, struct guest_state *state)
{
    if (run.policy->flushes) {
        if (bench.flushes_by_msr)
            controls_flush_by_msr();
        else
            working_set_flush_by_software();
        run.threads[thread].flushes++;
    }
    return guest_enter(&bench.threads[thread].guest, state);
}

static void run_to_next_exit(unsigned thread, struct share *share, const struct share *other)
{
    share_handle(share, enter(thread, &share->state), other);
}

static bool all_finished(void)
{
    return run.shares[0].is_finished && run.shares[1].is_finished;
}

static bool is_adaptive(void)
{
    return run.policy->schedule == SCHEDULE_ADAPTIVE;
}

static int64_t level_of(const struct share *share)
{
    return bucket_level(&share->bucket, share->progress);
}

/* Until both shares are finished, or adaptive turns SMT on again. */
static void run_both_shares(void)
{
    uint64_t quantum = bench.steps_per_second / QUANTA_PER_SECOND;
    /* Start with the share that turned SMT off: the other may still gain from a sibling. */
    unsigned number = level_of(&run.shares[1]) > level_of(&run.shares[0]);
    struct share *share = &run.shares[number], *other = &run.shares[!number];
    while (!all_finished()) {
        if (share->is_finished ||
            (!other->is_finished && share->progress > other->progress + quantum)) {
            struct share *next = other;
            other = share;
            share = next;
        }
        run_to_next_exit(THREAD_LEAD, share, other);
        if (is_adaptive() && bucket_empties(&share->bucket, share->progress) && !level_of(other)) {
            run.smt_off = false;
            run.to_gang++;
            return;
        }
    }
}

static void run_without_sibling(unsigned thread)
{
    pair_barrier(thread);
    if (thread == THREAD_LEAD) {
        run_both_shares();
        pair_wake();
    } else {
        pair_park();
    }
    pair_barrier(thread);
}

/* A thread whose share is finished idles in the guest, and is still stopped with the other. */
static void run_one_gang_round(unsigned thread)
{
    struct share *share = &run.shares[thread];
    struct guest_state idle;
    if (share->is_finished)
        idle = pair_idle_guest();
    enum guest_exit exit = enter(thread, share->is_finished ? &idle : &share->state);
    run.threads[thread].pauses += pair_stop_both(thread, exit);
    if (!share->is_finished) {
        share_handle(share, exit, &run.shares[!thread]);
        if (is_adaptive() && exit != GUEST_KICKED &&
            bucket_overflows(&share->bucket, share->progress))
            run.smt_off = true;
    }
    pair_barrier(thread);
}

/* Both threads take the same branch: what they test cannot change before the next barrier. */
static void run_as_gang(unsigned thread)
{
    while (!all_finished()) {
        if (!run.smt_off) {
            run_one_gang_round(thread);
            continue;
        }
        if (thread == THREAD_LEAD)
            run.to_smt_off++;
        run_without_sibling(thread);
    }
}

static void run_schedule(unsigned thread)
{
    switch (run.policy->schedule) {
    case SCHEDULE_FREE:
        if (bench.core.thread_count == 1)
            run_both_shares();
        while (!run.shares[thread].is_finished)
            run_to_next_exit(thread, &run.shares[thread], &run.shares[!thread]);
        break;
    case SCHEDULE_LEAD_ALONE:
        run_without_sibling(thread);
        break;
    case SCHEDULE_GANG:
    case SCHEDULE_ADAPTIVE:
        run_as_gang(thread);
        break;
    }
}

static void run_thread(unsigned thread, void *context)
{
    (void)context;
    const struct counters *counters = &bench.threads[thread].counters;
    if (thread == THREAD_LEAD)
        working_set_walk();
    pair_barrier(thread);
    struct counts counts = counters_read(counters);
    pair_barrier(thread);
    uint64_t start = hardware_tsc();
    run_schedule(thread);
    pair_barrier(thread);
    if (thread == THREAD_LEAD)
        run.ticks = hardware_tsc() - start;
    run.threads[thread].counts = counters_since(counters, counts);
}

static struct trial collect_results(const struct workload_outcome *expected)
{
    struct trial trial = {
        .ticks = run.ticks,
        .to_smt_off = run.to_smt_off,
        .to_gang = run.to_gang,
        .work_is_correct = true,
    };
    for (unsigned i = 0; i < SHARES; i++) {
        const struct share *share = &run.shares[i];
        trial.steps += share->progress;
        trial.exits += share->exits;
        trial.strays += share->strays;
        trial.overlap += share->overlap;
        trial.work_is_correct &= share_matches(share, &expected[i]);
    }
    trial.verified =
        trial.work_is_correct && (run.policy->schedule == SCHEDULE_FREE || !trial.overlap);
    for (unsigned i = 0; i < bench.core.thread_count; i++) {
        trial.pauses += run.threads[i].pauses;
        trial.flushes += run.threads[i].flushes;
        for (enum event event = 0; event < EVENT_COUNT; event++) {
            uint64_t count = run.threads[i].counts.of[event], *total = &trial.counts.of[event];
            *total = event == EVENT_CYCLES ? larger(*total, count) : *total + count;
        }
    }
    return trial;
}

struct trial trial_run(const struct workload *workload, const struct workload_outcome *expected,
                       enum policy policy, uint64_t threshold)
{
    memset(&run, 0, sizeof(run));
    run.policy = &policies[policy];
    run.smt_off = is_adaptive() && threshold == CROSSOVER_ALWAYS;
    for (unsigned i = 0; i < SHARES; i++) {
        share_begin(&run.shares[i], workload, i);
        run.shares[i].bucket = bucket_create(threshold, bench.steps_per_second);
    }
    pair_reset();
    core_run(&bench.core, bench.core.thread_count, "guest", run_thread, NULL);
    return collect_results(expected);
}
