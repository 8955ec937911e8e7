/* One run of the load step: planned, staged, written, judged and reported by the run_* files. */
#pragma once

#include "smp/rendezvous.h"
#include "ucode/outcome.h"
#include "ucode/sequence.h"
#include "ucode/survey.h"

/* One CPU's share. Inside the window only that CPU writes it. */
struct part {
    CACHE_ALIGNED const struct update *update; /* NULL if none was chosen */
    enum decision decision;
    enum live live;
    struct bytes copy; /* the update in aligned memory; empty unless the CPU needs it */
    uint64_t msr_value;
    uint32_t before;
    bool is_writer;
    bool checks_first; /* another core's write may make its own needless */

    /* Set as the CPU prepares, so that the window needs nothing of the run. */
    struct sequence sequence;
    const struct survey *survey;
    uint32_t target;
    bool is_canary;

    atomic_bool wrote;
    struct revision after;
    uint64_t status;
    bool faulted;
    bool write_faulted; /* rather than a read of the revision */
    enum phase fault_phase;

    /* As planned, until the window's results are judged. */
    enum outcome outcome;
};

struct run {
    unsigned number;
    bool is_baseline;
    enum mode mode;
    const struct options *options;
    struct choice_request request;
    struct strategy strategy;
    const struct sequence *sequence;
    /* Each has an entry for every CPU. */
    const struct survey *surveys;
    struct part *parts;

    bool staged;
    uint64_t floor; /* 0 until it is measured */
    bool opened;    /* its window, so that the engine's stamps are this run's */
    struct rendezvous_result window;

    bool is_cancelled; /* by a hang or trap in an earlier run */
    bool is_judged;
    enum outcome outcome;
    size_t writes;
    size_t records_logged;
};

static inline bool run_mode_loads(enum mode mode)
{
    return mode != MODE_EMPTY && mode != MODE_INSPECT;
}

static inline bool run_part_needs_update(const struct part *part)
{
    return part->decision == DECISION_UPGRADE || part->decision == DECISION_RELOAD;
}
