/* The host's side of `ask=`. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "kernel/ask.h"
#include "kernel/lib/checksum.h"

enum {
    ASK_ANSWER_SIZE = 4 * CMDLINE_SIZE,
};

/* `body` with its checksum and CR LF, until the next call. */
static inline const char *ask_answer_signed(const char *body)
{
    static char line[ASK_ANSWER_SIZE + 16];
    snprintf(line, sizeof(line), "%s *%08x\r\n", body, crc32_add(0, body, strlen(body)));
    return line;
}

/* Returns how many valid answers the bytes completed. */
static inline unsigned ask_answer_feed(struct ask_line *line, const char *bytes, size_t size,
                                       char answer[CMDLINE_SIZE])
{
    unsigned count = 0;
    for (size_t i = 0; i < size; i++)
        count += ask_receive(line, bytes[i], answer);
    return count;
}
