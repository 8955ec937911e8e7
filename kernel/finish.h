/* The end of every boot: the summary, the `end` record, and what `then=` asks for. */
#pragma once

#include "kernel/device.h"
#include "kernel/options.h"

void finish_configure(enum then then, const struct power_devices *power);

_Noreturn void finish_boot(void);

/* `report` prints what the current step still owes if the boot is cut short. NULL clears it. */
void finish_on_abort(void (*report)(void *context), void *context);

/* For the CPU that holds the reporter's claim, after it has logged the cause. */
_Noreturn void finish_abort(void);
