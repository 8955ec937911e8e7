/* The `load` step, which is the main job: one run for each mode, as often as `repeat=` says. */
#pragma once

#include "ucode/files/catalog.h"
#include "ucode/load_options.h"

/*
 * Once every CPU is online. `step_count` is how often `steps=` names `load`. From here on, every
 * run is reported, even if the boot is aborted.
 */
void load_configure(const struct load_options *options, const struct catalog *catalog,
                    unsigned step_count);

/* Loads `baseline=`, if there is one, untimed. */
void load_baseline(void);

void load_check(void);
void load_step(unsigned step);

/* Under `revision=each`: moves to the next rung. False at the top, or once anything has failed. */
bool load_next_rung(void);
