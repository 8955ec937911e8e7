/* The operations that are timed. To add a probe, write its function and add a row. */
#pragma once

#include "costs/controls.h"
#include "costs/forms/forms.h"

#define PROBE_REFUSED "CPUID announces it, but the CPU refuses the write"

/* Does `count` operations. False if the CPU refuses. */
typedef bool (*probe_operation)(unsigned count);

/* What a probe needs around each series of samples. `end` puts back all that `begin` changed. */
struct harness {
    const char *(*begin)(void); /* gives why not, having changed nothing, or NULL */
    void (*end)(void);
    /* For a probe that needs both threads of the core: the other one's part, until `end`. */
    void (*serve)(void);
};

struct probe {
    const char *name;
    /* Gives why this CPU cannot run it, or NULL. NULL itself means that every CPU can. */
    const char *(*unavailable)(const struct controls *controls);
    probe_operation operation;
    unsigned operations; /* in one sample */

    /* The rest is optional. */
    const struct harness *harness;
    probe_operation set_up; /* once, untimed, before every sample */
    const char *refusal;    /* in place of PROBE_REFUSED */
    bool subtracts_warm;    /* the cost is the excess over the same operation with no set-up */
    bool is_chain;          /* latency-bound, so it hardly feels what else runs on the core */
    bool leaves_core;       /* its time does not all follow the core's clock */
    bool in_time;           /* hardly any of it does, so it is judged in nanoseconds */
    bool feels_caches;      /* others' use of memory slows it, which the gauge does not show */

    const struct form *form; /* in place of `operation` and `operations` */
};

/* The rows are the probes, and after them the forms. */
extern const size_t probes_count;
struct probe probes_row(size_t row);

/* On the boot CPU, before any probe runs. Later calls do nothing. */
void probes_create(void);

/* pause.c: stops the other thread by IPI, and returns once it is running again. */
extern const struct harness pause_harness;
bool pause_and_resume(unsigned count);

/* privileged.c */
void privileged_create(void);
extern const struct harness vector_harness, msr_harness, spec_ctrl_harness, ssbd_harness,
    syscall_harness, guest_harness;
bool privileged_write_spec_ctrl(unsigned count);
bool privileged_syscall(unsigned count);
bool privileged_vm_exit(unsigned count);
