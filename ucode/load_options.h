/* What the options ask of the `load` step. boot/options.c parses them. */
#pragma once

#include "kernel/cmdline.h"
#include "smp/states.h"
#include "smp/strategy.h"

enum mode {
    MODE_SERIAL = STRATEGY_SERIAL,
    MODE_PARALLEL = STRATEGY_PARALLEL,
    MODE_LEAD = STRATEGY_LEAD,
    MODE_PACKAGE = STRATEGY_PACKAGE,
    MODE_RAMP = STRATEGY_RAMP,
    MODE_EMPTY,
    MODE_INSPECT,
};

static const char *const mode_names[] = {"serial", "parallel", "lead",    "package",
                                         "ramp",   "empty",    "inspect", NULL};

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
