/* Fills the caches with modified lines, as on a host full of guests, so that WBINVD has work. */
#pragma once

#include "smp/cpus.h"

/* Sets a buffer aside for each CPU, the first time that it is called, and logs the size. */
void dirty_cache_prepare(void);
void dirty_cache_fill(struct cpu *self);
