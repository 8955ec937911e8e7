/* What each CPU is and runs, read on that CPU and outside the window. */
#pragma once

#include "smp/topology.h"
#include "ucode/choose.h"
#include "ucode/features.h"

struct survey {
    struct ucode_cpu cpu;
    bool revision_faults;
    struct features features;

    /* Intel's newer controls; all zero where they are absent. */
    bool loads_locked;
    bool has_enumeration; /* MSRs 0x7B and 0x7C exist */
    bool uniform_unconfigured;
    bool can_stage;
    bool can_roll_back;
    enum topology_level reach; /* of one write */
};

/* Fills one entry for each CPU. */
void survey_all(struct survey *surveys);

/* The calling CPU's platform ID. */
uint32_t survey_platform(enum vendor vendor);

/* Logs `uniform`, if the boot CPU enumerates how it loads. */
void survey_log_uniform(const struct survey *boot);
