/* Walks "newc" cpio archives, concatenated at any alignment, as an initrd holds them. */
#pragma once

#include "kernel/lib/bytes.h"

/* Set `bytes` and zero the rest. */
struct cpio {
    struct bytes bytes;
    size_t position; /* of the next header, of the fault, or of what follows the archives */
    size_t start;    /* of the current archive, from which its padding counts */
    bool inside;
};

struct cpio_member {
    struct bytes path;
    struct bytes content;
    bool has_checksum;
    uint32_t checksum;
};

enum cpio_step {
    CPIO_MEMBER,
    CPIO_END,
    CPIO_TRUNCATED,
    CPIO_DAMAGED,
};

bool cpio_detect(struct bytes bytes);
/* Finds the next regular file that is not empty. */
enum cpio_step cpio_next(struct cpio *cpio, struct cpio_member *member);
bool cpio_checksum_holds(const struct cpio_member *member);
