/* The kernel's options, as docs/options.md describes them. */
#pragma once

#include "kernel/drivers/device.h"
#include "kernel/lib/text.h"

enum {
    OPTIONS_LINE_SIZE = 2048,
    OPTIONS_LIST_LIMIT = 16,
};

enum mode {
    MODE_SERIAL,
    MODE_PARALLEL,
    MODE_LEAD,
    MODE_PACKAGE,
    MODE_EMPTY,
    MODE_INSPECT,
};

enum step {
    STEP_LOAD,
    STEP_COSTS,
    STEP_L1TF,
};

enum then {
    THEN_HALT,
    THEN_REBOOT,
    THEN_POWEROFF,
    THEN_EXIT,
};

struct option_list {
    uint32_t values[OPTIONS_LIST_LIMIT];
    size_t count;
};

struct options {
    struct option_list modes; /* none if not given */
    struct option_list revisions;
    struct option_list baseline; /* at most one */
    struct option_list steps;
    uint32_t width; /* 0 if not given */
    uint32_t repeat;
    uint32_t timeout_ms;
    uint32_t ask_seconds;
    uint32_t then;
    /* Each of these is 0 or 1. */
    uint32_t reload, flush, dirty_cache, nmi, stage, force, x2apic;
    struct uart_config console; /* its base is absent if not given */
    struct word ucode;          /* points into the line that was parsed */

    /* The first few options that were refused, each with what would be valid. */
    char problems[6][320];
    size_t problem_count;
};

void options_set_defaults(struct options *options);

/* Applies every valid option of `line` on top of what is there. */
void options_parse(struct options *options, const char *line);

/* Adds problems that only show once every line has been parsed. */
void options_check(struct options *options);

/* The line without the image's path, which QEMU and the UEFI shell put first. */
const char *options_skip_path(const char *line);

const char *options_mode_name(enum mode mode);
