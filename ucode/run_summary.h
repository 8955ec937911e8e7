#pragma once

#include "ucode/run.h"

/* Adds a judged run to the summary. */
void run_summary(const struct run *run, bool is_virtual);
