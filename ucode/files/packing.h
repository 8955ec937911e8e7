/* Recognises compressed data and archives that the kernel cannot open, in order to name them. */
#pragma once

#include "kernel/lib/bytes.h"

struct packing {
    const char *name;
    bool compressed; /* otherwise an archive */
    size_t offset;
    size_t size;
    const char *magic;
};

/* NULL if the bytes start like none. */
const struct packing *packing_of(struct bytes bytes);
