/* The `load` step: the baseline, then one run for each mode, as often as `repeat=` says. */
#pragma once

#include "kernel/options.h"
#include "ucode/catalog.h"

/* Logs an error if the options ask for a load and there is nothing to load. */
void load_step_check(const struct options *options, const struct catalog *catalog);

void load_step_take(const struct options *options, const struct catalog *catalog, bool is_virtual);
