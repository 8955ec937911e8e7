/* The steps that measure costs. `step` is the position in `steps=`. */
#pragma once

/* `costs`: what one use of each probe costs. A later call says what has moved since. */
void costs_step(unsigned step);

/* `l1tf`: every workload under every policy, in a guest. */
void l1tf_step(unsigned step);
