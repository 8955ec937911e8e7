/* `steps=l1tf`: every workload under every policy, in a guest. */
#pragma once

#include <stdbool.h>

/* `step` is the position in `steps=`. */
void l1tf_step_take(unsigned step, bool is_virtual);
