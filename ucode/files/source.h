/* Private to the format readers: the bytes being read, how a reader adds updates and reports
 * findings, and each format's entry points. */
#pragma once

#include "ucode/files/catalog.h"

/* One of the user's files, or one member of an archive in it. */
struct source {
    struct catalog *catalog;
    const char *file;
    struct bytes member;
    struct bytes bytes;
    size_t base;      /* the offset of `bytes` in the file */
    bool decoded;     /* `bytes` came from text, and offsets count decoded bytes */
    size_t *reported; /* notes and warnings so far about this file */
};

/* How well a file's first bytes match a format. */
enum detection {
    DETECT_NONE,
    DETECT_WEAK, /* enough where microcode is expected; may be chance elsewhere */
    DETECT_STRONG,
};

#define SOURCE_NO_OFFSET SIZE_MAX

bool source_tell(const struct source *source, enum severity severity, bool is_skip, size_t offset,
                 const char *code, const char *format, ...) PRINTF_LIKE(6);
/* Each takes an offset, a code and a message. An error fails the catalog, and gives false. */
#define source_error(source, ...) source_tell(source, SEVERITY_ERROR, false, __VA_ARGS__)
#define source_report(source, severity, ...) source_tell(source, severity, false, __VA_ARGS__)
/* Warns of skipped data. The first such warning is the error if no file yields an update. */
#define source_skip(source, ...) source_tell(source, SEVERITY_WARNING, true, __VA_ARGS__)

/* Adds a copy of the record, with its place filled in. False, and reported, if there is no room. */
bool source_add(const struct source *source, size_t offset, const struct update *update);

/* Whether the bytes start with the magic, or are what is left of it after a cut. */
bool source_starts_like(struct bytes bytes, const char *magic, size_t size);
/* The first offset from `offset` on that is not padding: zeros, or the 0xff of erased flash. */
size_t source_skip_padding(struct bytes bytes, size_t offset);
/* Whether this reads as BCD 0xMMDDYYYY. Days and months are lax, as vendors have swapped them. */
bool source_is_date(uint32_t date);
/* The sum of the whole little-endian dwords. */
uint32_t source_sum(struct bytes bytes);

/*
 * The formats. A read function validates and adds every update. It stops at the first fault,
 * reports it and returns false.
 */
enum detection intel_file_detect(struct bytes bytes);
bool intel_file_read(const struct source *source);
bool intel_file_next_alias(const struct update *update, size_t *cursor,
                           struct update_target *target);

enum detection intel_text_detect(struct bytes bytes);
/* Whether more words than a header has start right here, and the first is 1. */
bool intel_text_is_update(struct bytes bytes);
/* Decodes the text in place, and reads the result as a binary file. */
bool intel_text_read(const struct source *source);

enum detection amd_file_detect_container(struct bytes bytes);
/* Whether a container's header, table and first patch header start here. */
bool amd_file_is_container(struct bytes bytes);
bool amd_file_read_containers(const struct source *source);
enum detection amd_file_detect_patch(struct bytes bytes);
/* Whether a whole patch header starts here. Quick enough to ask at every offset. */
bool amd_file_is_patch(struct bytes bytes);
bool amd_file_read_patches(const struct source *source);
bool amd_file_next_alias(const struct update *update, size_t *cursor, struct update_target *target);
