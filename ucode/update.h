/* One validated update, where it lies in the user's file. */
#pragma once

#include "kernel/bytes.h"
#include "kernel/processor.h"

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
};

/* Whether `revision` is an upgrade from `running`, by the vendor's own ordering. */
bool update_is_newer(enum vendor vendor, uint32_t revision, uint32_t running);
