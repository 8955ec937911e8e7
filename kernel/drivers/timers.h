/* The platform's timers, and the TSC's rate as measured against them. */
#pragma once

#include "kernel/drivers/device.h"

/* Finds the TSC's rate, sets the clock, and logs `clock` and the `calibrate` phase. */
void timers_calibrate_tsc(const struct timer_devices *devices);
