#pragma once

#include "ucode/run.h"

/* Sets every outcome, and the count of writes, from what the CPUs read back. */
void run_judge(struct run *run);

/* Logs one error for each way in which the writes failed. */
void run_judge_explain(const struct run *run, bool is_virtual);

/* Whether the CPU's `after` was read in this run's window, or is only what it ran before. */
bool run_judge_was_read(const struct run *run, const struct cpu *cpu);

/* "upgrade", "reload", "empty", "inspect" or "none". */
const char *run_judge_kind(const struct run *run);
