/* The end of every boot: the summary, the `end` record, and what `then=` asks for. */
#pragma once

#include "kernel/drivers/device.h"

enum then {
    THEN_HALT,
    THEN_REBOOT,
    THEN_WARM_REBOOT,
    THEN_POWEROFF,
    THEN_EXIT,
};

void ending_configure(enum then then, uint32_t linger_seconds, const struct power_devices *power);

/* Finishes the log, unless that is done already, and leaves. */
_Noreturn void ending_finish(void);

/* Only what `then=` asks for. */
_Noreturn void ending_leave(void);
/* The same without touching the console, for when that is what hangs. */
_Noreturn void ending_leave_silently(void);

/*
 * Has `hook` run if the boot is aborted, the latest first. After a further trap it is called again,
 * so it must be able to resume. Adding the same one twice does nothing.
 */
void ending_on_abort(void (*hook)(void));

/* After the cause has been logged: runs the hooks, then finishes. */
_Noreturn void ending_abort(void);
