/*
 * One run of the load step, as three values. Each is written by one file, and only read afterwards:
 *
 *   plan.c    struct plan      what each CPU is to load
 *   window.c  struct window    what happened while the CPUs were stopped
 *   judge.c   struct verdict   what that means
 */
#pragma once

#include "smp/rendezvous.h"
#include "ucode/load.h"
#include "ucode/vendor.h"

/* Worst first. docs/log.md says what each means. */
enum outcome {
    OUTCOME_HUNG,
    OUTCOME_FAULTED,
    OUTCOME_MISMATCH,
    OUTCOME_IGNORED,
    OUTCOME_REFUSED,
    OUTCOME_NO_MATCH,
    OUTCOME_NOT_REACHED,
    OUTCOME_UPDATED,
    OUTCOME_RELOADED,
    OUTCOME_READY,
    OUTCOME_CURRENT,
    OUTCOME_DONE,
};

static const char *const outcome_names[] = {
    "hung",        "faulted", "mismatch", "ignored", "refused", "no-match",
    "not-reached", "updated", "reloaded", "ready",   "current", "done",
};

static inline bool outcome_passes(enum outcome outcome)
{
    return outcome >= OUTCOME_UPDATED;
}

/* What the options ask of one run. */
struct run {
    unsigned number;
    bool is_baseline;
    bool is_cancelled; /* by a hang or trap that an earlier run reports */
    enum mode mode;
    struct choice_request request;
    uint32_t width;
    enum state state;
    bool flush, dirty_cache, nmi, stage, announced_scope;
};

struct cpu_plan {
    uint32_t before;
    const struct update *update; /* NULL if none was chosen */
    enum decision decision;
    enum live live;
    enum outcome outcome; /* stands unless the CPU does its task */
    struct bytes copy;    /* the update in aligned memory; empty unless the CPU needs it */
    bool is_writer;
    bool checks_first; /* another core's write may make its own needless */
};

struct plan {
    struct run run;
    struct strategy strategy;
    const struct vendor_ops *ops;
    /* Each has an entry for every CPU. */
    const struct survey *surveys;
    struct cpu_plan *cpus;
};

/* Written by that CPU alone. */
struct cpu_result {
    CACHE_ALIGNED atomic_bool wrote;
    bool was_read;
    uint32_t after;
    const char *status_failure; /* as the CPU reports it, or NULL */
    const char *fault_phase;    /* of the first #GP, or NULL */
    bool write_faulted;         /* rather than a read of the revision */
};

struct window {
    bool staged;
    uint64_t floor; /* 0 until it is measured */
    bool opened;
    uint64_t ticks; /* the freeze; 0 if the window never closed */
    /* Each has an entry for every CPU. */
    struct stamps *stamps;
    struct cpu_result *cpus;
};

struct cpu_verdict {
    enum outcome outcome;
    bool was_read; /* otherwise `after` only repeats the revision before */
    uint32_t after;
};

struct verdict {
    enum outcome outcome; /* the worst CPU's */
    const char *kind;     /* "upgrade", "reload", "empty", "inspect" or "none" */
    size_t writes;
    size_t guests_failed; /* whose work came out wrong */
    struct cpu_verdict *cpus;
};

/* plan.c. Every CPU starts as not reached, at the revision that it was last seen to run. */
void plan_nothing(struct plan *plan, const struct run *run);

/*
 * Chooses for every CPU, and logs the findings and the `update` records. True if there is something
 * to write and no CPU is refused or without an update: a machine is never half loaded on purpose.
 */
bool plan_load(struct plan *plan, const struct catalog *catalog);

/* staging.c. Logs `stage` for each package. True if all have staged; a failure means a plain load.
 */
bool staging_run(const struct plan *plan);

/* window.c */
void window_clear(struct window *window);
/* Stops every CPU and has the planned writes done. In an empty run, only stops them. */
void window_run(const struct plan *plan, struct window *window);

/* judge.c. Outcomes come from what the CPUs read back. */
void judge_run(const struct plan *plan, const struct window *window, struct verdict *verdict);
/* Logs one error for each way in which the writes failed. */
void judge_explain(const struct plan *plan, const struct window *window,
                   const struct verdict *verdict);

/* report.c. Logs the run's records from number `*logged` on, so that it can resume after a trap. */
void report_records(const struct plan *plan, const struct window *window,
                    const struct verdict *verdict, size_t *logged);
/* `place` is NULL, or keys that say which CPU it concerns. */
void report_finding(const struct finding *finding, const char *place);

/* report_summary.c */
void report_summary(const struct plan *plan, const struct window *window,
                    const struct verdict *verdict);
/* Whether an OS may load it. That is known only once the `lost` features are; NULL for none. */
void report_live(const struct plan *plan, const struct verdict *verdict, const char *lost);
