/* The records of the serial log, as docs/log.md describes them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernel/lib/text.h"

#define LOG_MAGIC "UCB1"

/* `keys` is a format such as "run=%u mode=%s". Every %s is percent-encoded. */
void log_record(const char *type, const char *keys, ...) PRINTF_LIKE(2);

/* The same in parts, for records with optional keys. Nothing else may be logged in between. */
void log_open(const char *type);
void log_keys(const char *keys, ...) PRINTF_LIKE(1);
void log_close(void);
/* Adds 1 to `count` once the record is out, which after a trap is before the next one. */
void log_close_and_count(size_t *count);

/* Sends the last record again, byte for byte. Readers take it once. */
void log_repeat(void);

/* A phase that happens once a boot. */
void log_phase(const char *phase, uint64_t ticks);

enum severity {
    SEVERITY_NOTE,
    SEVERITY_WARNING, /* repeated in the summary */
    SEVERITY_ERROR,   /* repeated in the summary, and fails the boot */
};

/* `place` is NULL, or further keys such as "offset=48". Messages have no full stop. */
void log_problem(enum severity level, const char *code, const char *place, const char *format, ...)
    PRINTF_LIKE(4);
#define log_note(code, ...) log_problem(SEVERITY_NOTE, code, NULL, __VA_ARGS__)
#define log_warning(code, ...) log_problem(SEVERITY_WARNING, code, NULL, __VA_ARGS__)
#define log_error(code, ...) log_problem(SEVERITY_ERROR, code, NULL, __VA_ARGS__)
void log_cpu_error(const char *code, uint32_t apic_id, const char *phase, const char *format, ...)
    PRINTF_LIKE(4);

/* A problem with an option, a file or a choice, from code that the host shares and cannot log. */
struct finding {
    enum severity severity;
    const char *code;  /* a stable name for programs, such as "update-checksum" */
    char message[400]; /* stands alone: names the file, offset and values */
    bool has_offset;
    size_t offset;
};

/* Resets the finding and returns its empty message to write in. */
static inline struct text finding_start(struct finding *finding, enum severity severity,
                                        const char *code)
{
    *finding = (struct finding){.severity = severity, .code = code};
    return text_in(finding->message, sizeof(finding->message));
}

/* `place` is NULL, or keys that say which CPU it concerns. */
void log_finding(const struct finding *finding, const char *place);

/* NULL while there has been none. */
const char *log_first_error(void);

void log_end(void);
bool log_has_ended(void);

/* Completes a record that a trap cut short, as opening the next one would. */
void log_flush(void);
