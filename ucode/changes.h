#pragma once

#include "ucode/survey.h"

/* Logs every feature bit that a run gained or lost on any CPU. Each array has an entry a CPU. */
void changes_report(unsigned run, const struct survey *before, const struct survey *after);
