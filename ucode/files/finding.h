/* Something that the user should be told about a file or a choice. */
#pragma once

#include "kernel/lib/bytes.h"
#include "kernel/lib/text.h"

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

/* Resets the finding and returns its empty message to write in. */
struct text finding_start(struct finding *finding, enum severity severity, const char *code);

/* Keeps only the end of a long path, so that the cause always fits in the message. */
void finding_add_path(struct text *message, struct bytes path);
void finding_add_file(struct text *message, const char *file);
