/* Reset and power-off. */
#pragma once

#include "kernel/drivers/device.h"

/* Maps the registers ahead of time: any CPU may be the one to use them. */
void power_open(struct power_devices *power);
bool power_can_turn_off(const struct power_devices *power);

/* Cold or warm, as far as the board allows. A warm reset may keep the microcode. */
_Noreturn void power_reset(const struct power_devices *power, bool cold);

/* Returns if the machine stays on. */
void power_off(const struct power_devices *power);
