/* The third stage of a run: what the read-back means. */
#pragma once

#include "ucode/window.h"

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

/* Outcomes come from what the CPUs read back. */
void judge_run(const struct plan *plan, const struct window *window, struct verdict *verdict);
/* Logs one error for each way in which the writes failed. */
void judge_explain(const struct plan *plan, const struct window *window,
                   const struct verdict *verdict);
