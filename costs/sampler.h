/* Decides what to measure next, and when to stop: for the probes, the forms and the L1TF step. */
#pragma once

#include "kernel/lib/statistics.h"

struct cost {
    const char *skipped; /* why there are no figures, or NULL */
    bool is_due;         /* the next round is to add a series */
    bool was_suspect;
    struct figure figure;
    struct reading reading; /* its last two members are the caller's */
    uint64_t least_noise;   /* the fraction that the method cannot resolve */
};

struct sampling {
    struct cost *rows;
    size_t count;
    /* Adds a series to each row that is due, from that TSC on. False ends the sampling. */
    bool (*round)(void *context, uint64_t start);
    void *context;

    const struct cost *before; /* the same rows in the step before, or NULL */
    unsigned fewest_rounds;
    /* One of these two ends it. */
    unsigned most_rounds;
    uint64_t limit_ms;
};

/* Leaves a reading in each row that is not skipped. False if a round was. */
bool sampler_run(const struct sampling *sampling);
