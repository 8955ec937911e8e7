/* Known reasons not to load an update that fits. */
#pragma once

#include "ucode/choose.h"

enum guard_action {
    GUARD_WARN,
    GUARD_REFUSE, /* unless forced */
    /* Refuses too, but the update is meant for other firmware: a CPU can be current without it. */
    GUARD_SEPARATE,
};

struct guard {
    const char *name; /* also the finding's code */
    enum vendor vendor;
    enum guard_action action;
    /* If the guard applies, says why in `reason`. */
    bool (*applies)(const struct ucode_cpu *cpu, const struct update *update, struct text *reason);
};

/* The next guard after `previous` (NULL to start) that applies, or NULL. Refusals come first. */
const struct guard *guard_next(const struct guard *previous, const struct ucode_cpu *cpu,
                               const struct update *update, struct text *reason);
