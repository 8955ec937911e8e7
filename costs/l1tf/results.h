/* The l1tf step's records and summary. `step` is the position in `steps=`. */
#pragma once

#include "costs/l1tf/trial.h"
#include "kernel/lib/statistics.h"

/* One workload under one policy. */
struct result {
    struct trial median; /* the round with the median time; no ticks if there was none */
    uint64_t fastest, slowest;
    unsigned rounds;
    struct reading reading; /* of no value if a round failed */
};

struct result_row {
    struct workload workload;
    struct workload_outcome expected[SHARES];
    struct result results[POLICY_COUNT];
};

/* The `guest` record, and a skip for each missing counter. */
void results_log_bench(unsigned step);
void results_log(unsigned step, const struct result_row *row, enum policy policy);
void results_log_crossover(unsigned step, uint64_t crossover);

void results_summarise(const struct result_row *rows, size_t count, uint64_t crossover);
