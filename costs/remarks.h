/* What both steps say in the same words. `step` is the position in `steps=`. */
#pragma once

#include "costs/controls.h"
#include "costs/core.h"

/* Opens the step's part of the summary, and logs which core it measures. */
void remarks_begin(unsigned step, const char *title, const struct core *core,
                   const struct controls *controls, bool is_virtual);

void remarks_skip(unsigned step, const char *name, const char *reason);
