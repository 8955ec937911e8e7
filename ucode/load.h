/* The `load` step, which is the main job: one run for each mode, as often as `repeat=` says. */
#pragma once

#include "kernel/cmdline.h"
#include "smp/states.h"
#include "smp/strategy.h"
#include "ucode/files/catalog.h"

enum mode {
    MODE_SERIAL = STRATEGY_SERIAL,
    MODE_PARALLEL = STRATEGY_PARALLEL,
    MODE_LEAD = STRATEGY_LEAD,
    MODE_PACKAGE = STRATEGY_PACKAGE,
    MODE_EMPTY,
    MODE_INSPECT,
};

static const char *const mode_names[] = {"serial", "parallel", "lead", "package",
                                         "empty",  "inspect",  NULL};

static inline bool mode_loads(enum mode mode)
{
    return mode != MODE_EMPTY && mode != MODE_INSPECT;
}

static inline bool any_mode_loads(const struct cmdline_list *modes)
{
    return cmdline_count(modes, MODE_EMPTY) + cmdline_count(modes, MODE_INSPECT) < modes->count;
}

/* As docs/options.md describes them. */
struct load_options {
    struct cmdline_list modes; /* none if not given */
    struct cmdline_list revisions;
    struct cmdline_list baseline; /* at most one */
    uint32_t width;               /* 0 if not given */
    uint32_t repeat;
    uint32_t state;
    /* Each of these is 0 or 1. */
    uint32_t reload, flush, dirty_cache, nmi, stage, force, announced_scope;
};

/*
 * Once every CPU is online. `step_count` is how often `steps=` names `load`. From here on, every
 * run is reported, even if the boot is aborted.
 */
void load_configure(const struct load_options *options, const struct catalog *catalog,
                    unsigned step_count);

/* Loads `baseline=`, if there is one, untimed. */
void load_baseline(void);

void load_check(void);
void load_step(unsigned step);
