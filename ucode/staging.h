/* Intel's transfer of an update ahead of the window. */
#pragma once

#include "ucode/plan.h"

/* Logs `stage` for each package. True if all have staged; a failure means a plain load. */
bool staging_run(const struct plan *plan);
