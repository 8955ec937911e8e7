/* What changed between two steps on one core. */
#pragma once

#include "costs/measure.h"

/* Adds `ratio`, `noise` and `verdict` to the open record. */
enum verdict impact_log_verdict(struct estimate ratio);

/* Logs the `impact` records and says what moved. */
void impact_report(const struct measurement *before, const struct measurement *after);

/* Whether it moved, came or went. */
bool impact_has_changed(const struct cost *before, const struct cost *after);

/* Sets `is_listed` for the forms that matter most, as many as a step has time to print. */
void impact_choose_forms(const struct measurement *before, struct measurement *after);

/* Logs `speed`, the core's clock. `before` may be NULL. */
void impact_report_clock(const struct measurement *before, const struct measurement *after);
