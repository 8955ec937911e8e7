#pragma once

#include "kernel/drivers/device.h"

/* Finds the TSC's rate, sets the clock, and logs `clock` and the `calibrate` phase. */
void calibrate_clock(const struct timer_devices *devices);
