/* The end of every boot: the summary, the `end` record, and what `then=` asks for. */
#pragma once

#include "kernel/drivers/device.h"

enum then {
    THEN_HALT,
    THEN_REBOOT,
    THEN_POWEROFF,
    THEN_EXIT,
};

void ending_configure(enum then then, const struct power_devices *power);

_Noreturn void ending_finish(void);

/*
 * Has `hook` run if the boot is aborted, the latest first. A hook that a further trap interrupts is
 * called again, so it must be able to resume. Adding the same one twice does nothing.
 */
void ending_on_abort(void (*hook)(void));

/* After the cause has been logged: runs the hooks, then finishes. */
_Noreturn void ending_abort(void);
