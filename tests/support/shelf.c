#include "tests/support/shelf.h"

#include <stdlib.h>
#include <string.h>

static void *own(struct shelf *shelf, void *memory)
{
    void **owned = realloc(shelf->owned, (shelf->owned_count + 1) * sizeof(*owned));
    if (!owned)
        abort();
    shelf->owned = owned;
    return owned[shelf->owned_count++] = memory;
}

static void *allocate(void *context, size_t size)
{
    struct shelf *shelf = context;
    shelf->allocated += size;
    return shelf->memory && shelf->allocated > shelf->memory ? NULL : own(shelf, calloc(1, size));
}

static void report(void *context, const struct finding *finding)
{
    struct shelf *shelf = context;
    shelf->error_count += finding->severity == SEVERITY_ERROR;
    if (shelf->finding_count < COUNT_OF(shelf->findings))
        shelf->findings[shelf->finding_count++] = *finding;
}

void shelf_open(struct shelf *shelf)
{
    *shelf = (struct shelf){.catalog = {allocate, report, .context = shelf}};
}

const uint8_t *shelf_add(struct shelf *shelf, const char *name, struct blob file)
{
    struct blob copy = {0};
    blob_add(&copy, file.data, file.size);
    catalog_add(&shelf->catalog, name, own(shelf, copy.data), copy.size);
    return copy.data;
}

const struct finding *shelf_finding(const struct shelf *shelf, const char *code)
{
    for (size_t i = 0; i < shelf->finding_count; i++) {
        if (strcmp(shelf->findings[i].code, code) == 0)
            return &shelf->findings[i];
    }
    return NULL;
}

void shelf_free(struct shelf *shelf)
{
    for (size_t i = 0; i < shelf->owned_count; i++)
        free(shelf->owned[i]);
    free(shelf->owned);
}
