/* Something that the user should be told about a file or a choice. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum severity {
    SEVERITY_NOTE,
    SEVERITY_WARNING,
    SEVERITY_ERROR,
};

struct finding {
    enum severity severity;
    const char *code;  /* a stable name for programs, such as "update-checksum" */
    char message[400]; /* stands alone: names the file, offset and values */
    bool has_offset;
    size_t offset;
};
