/* A catalog on the heap, for the host tests. */
#include "tests/support/catalog_fixture.h"

#include <stdlib.h>
#include <string.h>

static void *own(struct fixture *fixture, void *memory)
{
    void **owned = realloc(fixture->owned, (fixture->owned_count + 1) * sizeof(*owned));
    if (!owned)
        abort();
    fixture->owned = owned;
    return owned[fixture->owned_count++] = memory;
}

static void *allocate(void *context, size_t size)
{
    struct fixture *fixture = context;
    fixture->allocated += size;
    return fixture->memory && fixture->allocated > fixture->memory ? NULL
                                                                   : own(fixture, calloc(1, size));
}

static void report(void *context, const struct finding *finding)
{
    struct fixture *fixture = context;
    fixture->error_count += finding->severity == SEVERITY_ERROR;
    if (fixture->finding_count < COUNT_OF(fixture->findings))
        fixture->findings[fixture->finding_count++] = *finding;
}

void fixture_open(struct fixture *fixture)
{
    *fixture = (struct fixture){.catalog = {allocate, report, .context = fixture}};
}

const uint8_t *fixture_add(struct fixture *fixture, const char *name, struct blob file)
{
    struct blob copy = {0};
    blob_add(&copy, file.data, file.size);
    catalog_add(&fixture->catalog, name, own(fixture, copy.data), copy.size);
    return copy.data;
}

const struct finding *fixture_finding(const struct fixture *fixture, const char *code)
{
    for (size_t i = 0; i < fixture->finding_count; i++) {
        if (strcmp(fixture->findings[i].code, code) == 0)
            return &fixture->findings[i];
    }
    return NULL;
}

void fixture_free(struct fixture *fixture)
{
    for (size_t i = 0; i < fixture->owned_count; i++)
        free(fixture->owned[i]);
    free(fixture->owned);
}
