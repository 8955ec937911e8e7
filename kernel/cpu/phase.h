/* What a CPU is doing. Timings and error reports use these names. */
#pragma once

#include <stdbool.h>

enum phase {
    /* A CPU's time in the window, in order. */
    PHASE_GATHER,
    PHASE_WAIT,
    PHASE_FLUSH,
    PHASE_LOAD,
    PHASE_SIBLINGS,
    PHASE_RELEASE,

    PHASE_BOOT,
    PHASE_CALIBRATE,
    PHASE_DISCOVER,
    PHASE_INIT,
    PHASE_SIPI,
    PHASE_ONLINE,
    PHASE_SURVEY,
    PHASE_STAGE,
    PHASE_PREPARE,
    PHASE_COSTS,
    PHASE_GUEST,
    PHASE_REPORT,
    PHASE_IDLE,
};

enum {
    WINDOW_PHASES = PHASE_RELEASE + 1,
};

static inline bool phase_is_loading(enum phase phase)
{
    return phase == PHASE_FLUSH || phase == PHASE_LOAD || phase == PHASE_SIBLINGS;
}

const char *phase_name(enum phase phase);
