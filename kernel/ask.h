/* Options that arrive over the serial port, as one checksummed line. */
#pragma once

#include "kernel/options.h"

struct ask_line {
    char text[OPTIONS_LINE_SIZE];
    size_t length;
};

/* Adds a received byte. True, with the decoded options, if it completes a valid answer. */
bool ask_receive(struct ask_line *line, char byte, char answer[OPTIONS_LINE_SIZE]);

/* Logs `ask` and waits; then logs the answer, or that none came. */
bool ask_for_options(uint32_t seconds, char answer[OPTIONS_LINE_SIZE]);
