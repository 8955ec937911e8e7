/* The kernel's options, as docs/options.md describes them. The host command checks with this too.
 */
#pragma once

#include "kernel/drivers/device.h"
#include "kernel/ending.h"
#include "ucode/load.h"

struct options {
    struct load_options load;
    struct cmdline_list steps; /* rows of boot/steps.h */
    uint32_t timeout_ms;
    uint32_t ask_seconds;
    uint32_t then;
    uint32_t x2apic;
    struct uart_config console; /* its base is absent if not given */
    struct word ucode;          /* points into the line that was parsed */

    struct cmdline_problems problems;
};

void options_set_defaults(struct options *options);

/* Applies every valid option of `line` on top of what is there. */
void options_parse(struct options *options, const char *line);

/*
 * Adds the problems that only show once every line has been parsed. `reads_files` says whether the
 * loader's adapter acts on `ucode=`.
 */
void options_check(struct options *options, bool reads_files);

/* What is wrong with these options if there is no microcode, or NULL. */
const char *options_without_microcode(const struct options *options);
