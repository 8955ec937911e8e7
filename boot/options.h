/* The kernel's options, as docs/options.md describes them. The host command checks with this too.
 */
#pragma once

#include "kernel/drivers/device.h"
#include "kernel/ending.h"
#include "ucode/files/catalog.h"
#include "ucode/load_options.h"

struct options {
    struct load_options load;
    struct cmdline_list steps; /* rows of boot/steps.h */
    uint32_t timeout_ms;
    uint32_t ask_seconds;
    uint32_t linger_seconds;
    uint32_t then;
    uint32_t x2apic;
    uint32_t all_forms;
    struct uart_config console; /* its base is absent if not given */
    struct word ucode;          /* points into the line that was parsed */
    uint32_t loader_words;      /* how many were passed over */

    struct cmdline_problems problems;
};

extern const struct cmdline_option options_table[];

void options_set_defaults(struct options *options);

/* Applies every valid option of `line` on top of what is there. */
void options_parse(struct options *options, const char *line);

/* What the loader brings besides the options. */
struct options_context {
    bool has_microcode;
    bool reads_files; /* its adapter acts on `ucode=` */
};

/*
 * Once every line has been parsed: calls `report` for all that a boot would refuse, or that would
 * have no effect. The kernel logs these, and the host command refuses to build such an image.
 */
void options_check(const struct options *options, struct options_context context,
                   void (*report)(void *data, const struct finding *finding), void *data);
