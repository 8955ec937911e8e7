/*
 * The steps that `steps=` can name, as rows of {name, check, run}. To add one, write its module and
 * add a row. The rows are a macro, so that the host library can take the names alone.
 *
 * `check` may be NULL. It runs once every CPU is online, before anything is loaded, and an error
 * that it logs stops the boot. `run` gets the step's number, counted from 0 as they run.
 */
#pragma once

#include "costs/steps.h"
#include "ucode/load.h"

#define STEPS(ROW)                                                                                 \
    ROW("load", load_check, load_step)                                                             \
    ROW("costs", NULL, costs_step)                                                                 \
    ROW("instructions", NULL, instructions_step)                                                   \
    ROW("l1tf", NULL, l1tf_step)

/* The first row, and the default. */
#define STEP_LOAD 0
