/* The platform's timers, and the TSC's rate as measured against them. */
#pragma once

#include <stddef.h>

#include "kernel/drivers/device.h"

enum {
    TIMER_LIMIT = 3,
};

struct timer {
    const char *name;
    uint64_t hz;
    uint32_t mask; /* where the count wraps */
    struct device_register counter;
    /* Counts up. False if the count can no longer be trusted. */
    bool (*read)(const struct timer *timer, uint32_t *count);
};

/* Starts those that seem to be there, best first, and gives their number. One may be stopped. */
size_t timers_start(const struct timer_devices *devices, struct timer timers[TIMER_LIMIT]);

/* Finds the TSC's rate, sets the clock, and logs `clock` and the `calibrate` phase. */
void timers_calibrate_tsc(const struct timer_devices *devices);
