/* Intel's performance counters on the calling thread. They count in guest and host alike. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In the order in which they are given counters: the first can use only the lowest few. */
enum event {
    EVENT_L1D_MISSES,
    EVENT_INSTRUCTIONS,
    EVENT_CYCLES,
    EVENT_COUNT,
};

struct counters {
    const char *missing[EVENT_COUNT]; /* why an event is not counted, or NULL */
    unsigned counter[EVENT_COUNT];
    uint64_t mask;
    uint64_t taken;            /* a bit for each counter that has to be given back */
    uint64_t enabled_globally; /* those of them that were off in IA32_PERF_GLOBAL_CTRL */
};

struct counts {
    uint64_t of[EVENT_COUNT];
};

/* Takes only counters that firmware is not using. */
void counters_open(struct counters *counters);
void counters_close(struct counters *counters);

/* An event that is missing stays at 0. */
struct counts counters_read(const struct counters *counters);
struct counts counters_since(const struct counters *counters, struct counts start);
