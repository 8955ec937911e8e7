#pragma once

#include "ucode/run.h"

/* Stops every CPU and has the planned writes done. In an empty run, only stops them. */
void run_window(struct run *run);
