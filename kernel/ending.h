/* The end of every boot: the summary, the `end` record, and what `then=` asks for. */
#pragma once

#include "kernel/drivers/device.h"
#include "kernel/options.h"

void ending_configure(enum then then, const struct power_devices *power);

_Noreturn void ending_finish(void);

/* If the boot is cut short, `report` prints the records that the log still owes. */
void finish_owe(void (*report)(void));

/* If the boot is cut short, `clean_up` first undoes what the step set up. NULL clears it. */
void finish_on_abort(void (*clean_up)(void));

/* For the CPU that holds the reporter's claim, after it has logged the cause. */
_Noreturn void ending_abort(void);
