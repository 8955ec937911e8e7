#pragma once

#include "ucode/run.h"

/* Logs the `phase`, `cpu` and `result` records of a judged run, or those still missing. */
void run_report(struct run *run);

/* `place` is NULL, or keys that say which CPU it concerns. */
void run_report_finding(const struct finding *finding, const char *place);
