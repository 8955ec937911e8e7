/* Checks what the forms compute: between cores, and against the step before. */
#pragma once

#include "costs/controls.h"

/* From the boot CPU. Logs a `value` for each form that is wrong, and then `values`. */
void values_check(unsigned step);

/* Of a form's results in the latest check, on that kind of core. */
uint32_t values_digest(size_t form, enum core_type type);
