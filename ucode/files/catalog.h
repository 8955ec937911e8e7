/* Every update in the user's files, whose formats are told by content. */
#pragma once

#include "ucode/files/finding.h"
#include "ucode/files/update.h"

/* For all files together. */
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
    struct finding obstacle; /* the first likely reason, should no update be found */
};

/* The name and the bytes must outlive the catalog. Text formats are decoded in place. */
void catalog_add(struct catalog *catalog, const char *name, uint8_t *data, size_t size);

/* False, with the cause reported, if any file was bad or there is no update at all. */
bool catalog_close(struct catalog *catalog);
