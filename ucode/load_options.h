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

/* The late loaders that `like=` can name. docs/method.md has their sources. */
static const char *const like_names[] = {"linux",      "linux-6.12", "linux-5.5",
                                         "linux-2018", "xen",        NULL};
#define LIKE_NONE (COUNT_OF(like_names) - 1)

/* No loader flushes or stages on AMD. */
static const struct like {
    enum mode mode;
    bool intel_nmi, amd_nmi, intel_flush, stages;
} likes[COUNT_OF(like_names)] = {
    {MODE_PARALLEL, .intel_nmi = true, .stages = true},
    {MODE_PARALLEL, .intel_nmi = true, .intel_flush = true},
    {MODE_PARALLEL, .intel_flush = true},
    {MODE_SERIAL, .intel_flush = true},
    {MODE_LEAD, .intel_nmi = true, .amd_nmi = true, .intel_flush = true},
    [LIKE_NONE] = {.mode = MODE_PARALLEL},
};

enum {
    SWITCH_NOT_GIVEN = 2,
    /* As many as a command line has room for. */
    BASELINE_LIMIT = 64,
};

/* No CPU fits two of different revisions. */
struct baselines {
    struct baseline {
        uint32_t signature; /* 0 for any */
        uint32_t platforms; /* a bit for each platform ID */
        uint32_t revision;
    } of[BASELINE_LIMIT];
    size_t count;
};

/* As docs/options.md describes them. */
struct load_options {
    struct cmdline_list modes; /* none if not given */
    struct cmdline_list revisions;
    bool each_revision; /* then `revisions` is empty */
    struct baselines baselines;
    uint32_t like;
    uint32_t width; /* 0 if not given */
    uint32_t repeat;
    uint32_t state;
    /* Each of these is 0 or 1. */
    uint32_t reload, dirty_cache, force, announced_scope;
    /* So are these, or SWITCH_NOT_GIVEN, which leaves them to `like`. */
    uint32_t flush, nmi, stage;
};

/* With the default filled in. */
static inline struct cmdline_list load_modes(const struct load_options *options, bool has_microcode)
{
    if (options->modes.count)
        return options->modes;
    return (struct cmdline_list){{has_microcode ? likes[options->like].mode : MODE_EMPTY}, 1};
}
