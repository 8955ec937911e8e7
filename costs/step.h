/* `steps=costs`: what one use of each control costs. */
#pragma once

#include <stdbool.h>

/* `step` is the position in `steps=`. A later call shows the figures of the one before it too. */
void costs_step_take(unsigned step, bool is_virtual);
