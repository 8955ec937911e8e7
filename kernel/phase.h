/* What a CPU is doing. Timings and error reports use these names. */
#pragma once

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

const char *phase_name(enum phase phase);
