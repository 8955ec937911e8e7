/* Reads the serial log, sharing no code with the kernel that writes it. */
#pragma once

#include "kernel/lib/bytes.h"

struct serial_log {
    char *records[16384]; /* each from its type to its last key */
    size_t count;
    size_t cut_records; /* which end before their checksum does, and are left out */
    size_t repeats;     /* of the record before, byte for byte, which are left out too */
    char summary[32768];
    char storage[MIB];
};

/* Gives what is wrong with the log, or NULL. */
const char *serial_log_parse(struct serial_log *log, const char *text);

/* Decoded. False if the record lacks the key. */
bool serial_log_value(const char *record, const char *key, char *value, size_t capacity);

/* For patterns, see scenario.h. */
bool serial_log_matches(const char *record, const char *pattern);
