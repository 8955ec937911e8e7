/* Options that arrive over the serial port, as one checksummed line. */
#pragma once

#include "kernel/cmdline.h"

struct ask_line {
    char text[CMDLINE_SIZE];
    size_t length;
};

/* Adds a received byte. True, with the decoded options, if it completes a valid answer. */
bool ask_receive(struct ask_line *line, char byte, char answer[CMDLINE_SIZE]);

/* Logs `ask` and waits; then logs the answer, or that none came. */
bool ask_for_options(uint32_t seconds, char answer[CMDLINE_SIZE]);
