#pragma once

#include "ucode/run.h"

/* Stages the update in each package and logs `stage`. A failure only means a plain load. */
void run_stage(struct run *run);
