/* The operations that `steps=costs` times. To add one, write its function and add a row. */
#pragma once

#include "costs/controls.h"

enum {
    PROBE_LIMIT = 40,
};

/* False if the CPU refuses it. */
typedef bool (*probe_operation)(void);

struct probe {
    const char *name;
    /* Gives why this CPU cannot run it, or NULL. NULL itself means that every CPU can. */
    const char *(*unavailable)(const struct controls *controls);
    probe_operation operation;

    /* The rest is optional. */
    probe_operation set_up; /* untimed, before every sample */
    bool subtracts_warm;    /* the figure is the excess over the same operation with no set-up */
    /* For a probe that needs both threads of the core: what the other one does meanwhile. */
    const struct probe_partner {
        void (*serve)(void); /* on the other thread, until `end` is called */
        void (*begin)(void);
        void (*end)(void);
    } * partner;
};

/* Ends with a row that has no name. */
extern const struct probe probes[PROBE_LIMIT];

/* pause.c: stops the other thread by IPI, and returns once it is running again. */
extern const struct probe_partner pause_partner;
bool pause_and_resume(void);
