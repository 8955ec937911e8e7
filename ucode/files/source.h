/* What the format readers share: the bytes being read, and where updates and findings go. */
#pragma once

#include "ucode/files/catalog.h"

/* One of the user's files, or one member of an archive in it. */
struct source {
    struct catalog *catalog;
    const char *file;
    struct bytes member;
    struct bytes bytes;
    size_t base;     /* the offset of `bytes` in the file */
    bool decoded;    /* `bytes` came from text, and offsets count decoded bytes */
    size_t *remarks; /* notes and warnings so far about this file */
};

/* How much a file's first bytes look like a format. */
enum likeness {
    LIKENESS_NONE,
    LIKENESS_FAINT, /* enough if the user offered it as microcode; a chance match elsewhere */
    LIKENESS_CLEAR,
};

#define SOURCE_NO_OFFSET SIZE_MAX

/* Fails the catalog. Returns false, for the reader to pass on. */
bool source_error(const struct source *source, size_t offset, const char *code, const char *format,
                  ...) PRINTF_LIKE(4);
void source_remark(const struct source *source, enum severity severity, size_t offset,
                   const char *code, const char *format, ...) PRINTF_LIKE(5);
/* A warning that becomes the error if no file yields an update. */
void source_obstacle(const struct source *source, size_t offset, const char *code,
                     const char *format, ...) PRINTF_LIKE(4);

/* Adds a copy of the record, with its place filled in. False, and reported, if there is no room. */
bool source_add(const struct source *source, size_t offset, const struct update *update);

/* Whether the bytes start with the magic, or are what is left of it after a cut. */
bool source_starts_like(struct bytes bytes, const char *magic, size_t size);
/* Whether this reads as BCD 0xMMDDYYYY. Days and months are lax, as vendors have swapped them. */
bool source_is_date(uint32_t date);
/* The sum of the whole little-endian dwords. */
uint32_t source_sum(struct bytes bytes);
