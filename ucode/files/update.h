/* One validated update, where it lies in the user's file. */
#pragma once

#include "kernel/cpu/processor.h"
#include "kernel/lib/bytes.h"

struct update {
    enum vendor vendor;
    struct bytes bytes;  /* header included; at any alignment */
    size_t write_offset; /* the load MSR takes the address of this byte */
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
