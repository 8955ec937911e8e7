/* The `load` step: one run for each mode, as often as `repeat=` says. */
#pragma once

#include "kernel/options.h"
#include "ucode/files/catalog.h"

/* Logs an error if the options ask for a load and there is nothing to load. */
void load_step_check(const struct options *options, const struct catalog *catalog);

/* Once every CPU has answered. From here on, each run is reported even if the boot is cut short. */
void load_step_open(const struct options *options, const struct catalog *catalog, bool is_virtual);

/* Before any step: reads what each CPU runs, and loads the baseline. */
void load_step_take_stand(void);

void load_step_take(void);

/* Logs `running`, so that the figures of a step that loads nothing belong to a revision. */
void load_step_log_revision(unsigned step_number);
