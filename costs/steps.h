/* The steps that measure costs. `step` is the position in `steps=`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether to print every form, and all that a comparison on the desk needs. */
void costs_configure(bool prints_all);

/* `costs`: what one use of each probe costs. A later call says what has moved since. */
void costs_step(unsigned step);

/* `instructions`: the same for the forms, whose results it checks too. */
void instructions_step(unsigned step);

/* Both at once, for a snapshot. Gives the noise that no row is below. */
uint64_t costs_and_instructions(uint64_t limit_ms);

/* `l1tf`: every workload under every policy, in a guest. */
void l1tf_step(unsigned step);
