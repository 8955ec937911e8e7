/* The last stage of a run: its records, and its lines of the summary. */
#pragma once

#include "ucode/judge.h"

/* Logs the run's records from number `*logged` on, so that it can resume after a trap. */
void report_records(const struct plan *plan, const struct window *window,
                    const struct verdict *verdict, size_t *logged);

/* report_summary.c */
void report_summary(const struct plan *plan, const struct window *window,
                    const struct verdict *verdict);
/* Whether an OS may load it. That is known only once the `lost` features are; NULL for none. */
void report_live(const struct plan *plan, const struct verdict *verdict, const char *lost);
