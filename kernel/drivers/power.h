/* Reset and power-off. */
#pragma once

#include "kernel/drivers/device.h"

/* Maps the registers ahead of time: any CPU may be the one to use them. */
void power_open(struct power_devices *power);
bool power_can_turn_off(const struct power_devices *power);

/* As cold as the board allows, since a warm reset may keep the microcode. */
_Noreturn void power_reset(const struct power_devices *power);

/* Returns if the machine stays on. */
void power_off(const struct power_devices *power);
