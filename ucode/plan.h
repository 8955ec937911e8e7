#pragma once

#include "ucode/run.h"

/* Every CPU starts as not reached, at the revision that it was last seen to run. */
void run_plan_nothing(struct run *run);

/*
 * Chooses for every CPU, logs the findings and the `update` records, and gets the writers ready.
 * True if there is something to write and no CPU stands in the way: a machine is never half loaded
 * on purpose.
 */
bool run_plan_load(struct run *run, const struct catalog *catalog);
