/* The first stage of a run: what each CPU is to load. */
#pragma once

#include "ucode/load_options.h"
#include "ucode/survey.h"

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
    bool is_baseline, is_rung;
    bool is_cancelled; /* by a hang or trap that an earlier run reports */
    enum mode mode;
    const char *like; /* or NULL */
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

/* Every CPU starts as not reached, at the revision that it was last seen to run. */
void plan_init(struct plan *plan, const struct run *run);

/*
 * Chooses for every CPU, and logs the findings and the `update` records. True if there is something
 * to write and no CPU is refused or without an update: a machine is never half loaded on purpose.
 */
bool plan_load(struct plan *plan, const struct catalog *catalog);
