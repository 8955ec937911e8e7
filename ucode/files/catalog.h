/* The catalog: every valid update in the user's files, whose formats are detected by content,
 * and the findings (notes, warnings and errors) about those files. */
#pragma once

#include "kernel/cpu/processor.h"
#include "kernel/lib/bytes.h"
#include "kernel/log.h"

/* One validated update, where it lies in its file. */
struct update {
    enum vendor vendor;
    struct bytes bytes; /* header included; at any alignment */
    uint32_t signature;
    uint32_t platforms; /* Intel's mask; 0 for AMD */
    uint32_t revision;
    uint32_t date;    /* BCD, 0xMMDDYYYY */
    uint32_t minimum; /* the lowest running revision for a live load; 0 if not stated */
    const char *file;
    size_t offset;
    struct update *next;

    struct bytes member;  /* its path inside a cpio archive, without a NUL; else empty */
    struct bytes aliases; /* Intel's extended entries, or AMD's equivalence table; often empty */
    uint16_t equivalence_id;
    bool irregular_size; /* Intel only: not a multiple of 1024 */
};

/* One kind of CPU that an update is made for. */
struct update_target {
    uint32_t signature;
    uint32_t platforms;
};

/* Walks the targets in `aliases`, which may repeat the header's. Start with *cursor at 0. */
bool update_next_alias(const struct update *update, size_t *cursor, struct update_target *target);

/* Whether `revision` is an upgrade from `running`, by the vendor's own ordering. */
bool update_is_newer(enum vendor vendor, uint32_t revision, uint32_t running);

/* The last part of the member's path, or of the file's if the member is empty. */
struct bytes source_base_name(const char *file, struct bytes member);

/* For all files that hold an update, and the one that is being read, together. */
#define CATALOG_SIZE_LIMIT (512 * MIB)
/* As many as the smallest real Intel update, of 2 KiB, would make. */
#define CATALOG_COUNT_LIMIT (CATALOG_SIZE_LIMIT / (2 * KIB))

/* Set the first three members and zero the rest. */
struct catalog {
    void *(*allocate)(void *context, size_t size); /* zeroed, never freed; NULL if none is left */
    void (*report)(void *context, const struct finding *finding);
    void *context;

    struct update *first; /* in file order */
    size_t count;
    bool failed;

    struct update *last;
    size_t total_size;
    struct finding first_skip; /* given as the cause if no update is found */
};

/* If it adds an update, the name and the bytes must outlive the catalog. Text is decoded in place.
 */
void catalog_add(struct catalog *catalog, const char *name, uint8_t *data, size_t size);

/* False, with the cause reported, if any file was bad or there is no update at all. */
bool catalog_close(struct catalog *catalog);
