#include "tests/fake/serial_log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t checksum_of(const char *text)
{
    uint32_t crc = UINT32_MAX;
    for (; *text; text++) {
        crc ^= (uint8_t)*text;
        for (unsigned bit = 0; bit < 8; bit++)
            crc = crc & 1 ? crc >> 1 ^ 0xEDB88320 : crc >> 1;
    }
    return ~crc;
}

static const char *add_record(struct serial_log *log, char *line)
{
    char *star = strchr(line, '*');
    if (!star || strlen(star) < strlen("*12345678")) {
        log->cut_records++;
        return NULL;
    }
    star[-1] = '\0';
    char expected[16];
    snprintf(expected, sizeof(expected), "*%08x", checksum_of(line));
    if (strcmp(star, expected) != 0)
        return "a wrong checksum";
    char *type;
    size_t sequence = strtoul(line + strlen("UCB1 "), &type, 10);
    if (sequence + 1 == log->count && !strcmp(type + 1, log->records[sequence])) {
        log->repeats++;
        return NULL;
    }
    if (sequence != log->count)
        return "a record out of sequence";
    if (log->count == COUNT_OF(log->records))
        return "too many records";
    log->records[log->count++] = type + 1;
    return NULL;
}

const char *serial_log_parse(struct serial_log *log, const char *text)
{
    log->count = 0;
    log->cut_records = log->repeats = 0;
    log->summary[0] = '\0';
    snprintf(log->storage, sizeof(log->storage), "%s", text);
    char *stop = log->storage + strlen(log->storage);
    bool has_ended = false;
    for (char *line = log->storage, *end; line < stop; line = end + 2) {
        end = memchr(line, '\r', (size_t)(stop - line));
        if (!end || end[1] != '\n')
            return "a line without CR LF";
        if (has_ended)
            return "output after `end`";
        *end = '\0';
        if (strncmp(line, "UCB1 ", strlen("UCB1 ")) != 0) {
            size_t used = strlen(log->summary);
            snprintf(log->summary + used, sizeof(log->summary) - used, "%s\n", line);
            continue;
        }
        const char *problem = add_record(log, line);
        if (problem)
            return problem;
        has_ended = log->count && serial_log_matches(log->records[log->count - 1], "end");
    }
    return has_ended ? NULL : "no `end`";
}

bool serial_log_value(const char *record, const char *key, char *value, size_t capacity)
{
    char wanted[64];
    int length = snprintf(wanted, sizeof(wanted), " %s=", key);
    const char *next = strstr(record, wanted);
    if (!next)
        return false;
    size_t used = 0;
    for (next += length; *next && *next != ' ' && used + 1 < capacity; next++) {
        value[used++] = *next;
        if (*next == '%') {
            value[used - 1] = (char)strtoul((char[]){next[1], next[2], '\0'}, NULL, 16);
            next += 2;
        }
    }
    value[used] = '\0';
    return true;
}

bool serial_log_matches(const char *record, const char *pattern)
{
    size_t length = strcspn(pattern, " ");
    if (strcspn(record, " ") != length || strncmp(record, pattern, length) != 0)
        return false;
    for (pattern += length; *pattern++; pattern += length) {
        char key[32], value[600];
        length = strcspn(pattern, "=~");
        snprintf(key, sizeof(key), "%.*s", (int)length, pattern);
        if (!serial_log_value(record, key, value, sizeof(value)))
            return false;
        pattern += length + 1;
        if (pattern[-1] == '~')
            return strstr(value, pattern);
        length = strcspn(pattern, " ");
        if (strlen(value) != length || strncmp(value, pattern, length) != 0)
            return false;
    }
    return true;
}
