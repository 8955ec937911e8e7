#include "kernel/cpu/phase.h"

const char *phase_name(enum phase phase)
{
    static const char *const names[] = {
        [PHASE_GATHER] = "gather", [PHASE_WAIT] = "wait",           [PHASE_FLUSH] = "flush",
        [PHASE_LOAD] = "load",     [PHASE_SIBLINGS] = "siblings",   [PHASE_RELEASE] = "release",
        [PHASE_BOOT] = "boot",     [PHASE_CALIBRATE] = "calibrate", [PHASE_DISCOVER] = "discover",
        [PHASE_INIT] = "init",     [PHASE_SIPI] = "sipi",           [PHASE_ONLINE] = "online",
        [PHASE_SURVEY] = "survey", [PHASE_STAGE] = "stage",         [PHASE_PREPARE] = "prepare",
        [PHASE_COSTS] = "costs",   [PHASE_GUEST] = "guest",         [PHASE_REPORT] = "report",
        [PHASE_IDLE] = "idle",
    };
    return names[phase];
}
