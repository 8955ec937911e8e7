/* How a run ended for a CPU, from what was read back. */
#pragma once

#include <stdbool.h>

/* Worst first. */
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

static inline bool outcome_passes(enum outcome outcome)
{
    return outcome >= OUTCOME_UPDATED;
}

static inline const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {
        "hung",        "faulted", "mismatch", "ignored", "refused", "no-match",
        "not-reached", "updated", "reloaded", "ready",   "current", "done",
    };
    return names[outcome];
}
