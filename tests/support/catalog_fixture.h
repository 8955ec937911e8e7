/* A catalog that owns its files and remembers what it reported. */
#pragma once

#include "tests/support/updates.h"
#include "ucode/files/catalog.h"

struct fixture {
    struct catalog catalog;
    struct finding findings[32]; /* the first ones */
    size_t finding_count;
    size_t error_count;
    size_t allocated; /* bytes that the catalog asked for */
    size_t memory;    /* the most it may have; 0 for no limit */
    void **owned;
    size_t owned_count;
};

void fixture_open(struct fixture *fixture);
/* Adds a copy, so that the caller may change or free the file. Returns the copy. */
const uint8_t *fixture_add(struct fixture *fixture, const char *name, struct blob file);
/* NULL if no finding has the code. */
const struct finding *fixture_finding(const struct fixture *fixture, const char *code);
void fixture_free(struct fixture *fixture);
