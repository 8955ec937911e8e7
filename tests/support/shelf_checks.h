/* cmocka fixtures and assertions around one shelf and one file under construction. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "tests/support/shelf.h"

#define SHELF_TEST(body) cmocka_unit_test_setup_teardown(body, shelf_setup, shelf_teardown)
#define TEST(name) static void name(void **state __attribute__((unused)))

static struct shelf shelf;
static struct blob file;

static inline int shelf_setup(void **state __attribute__((unused)))
{
    shelf_open(&shelf);
    return 0;
}

static inline int shelf_teardown(void **state __attribute__((unused)))
{
    shelf_free(&shelf);
    blob_free(&file);
    return 0;
}

/* Starts the shelf afresh with only this file, and returns catalog_close's answer. */
static inline bool read_alone(struct blob content)
{
    shelf_free(&shelf);
    shelf_open(&shelf);
    shelf_add(&shelf, "input", content);
    return catalog_close(&shelf.catalog);
}

static inline void assert_says(const struct finding *finding, const char *words)
{
    if (!finding || !strstr(finding->message, words))
        fail_msg("no \"%s\" in \"%s\"", words, finding ? finding->message : "(no such finding)");
}

static inline void assert_rejected(struct blob content, const char *code, size_t offset)
{
    assert_false(read_alone(content));
    assert_int_equal(shelf.error_count, 1);
    const struct finding *finding = &shelf.findings[shelf.finding_count - 1];
    assert_string_equal(finding->code, code);
    assert_true(finding->has_offset);
    assert_int_equal(finding->offset, offset);
    char words[32];
    text_format(words, sizeof(words), "offset %zu", offset);
    assert_says(finding, words);
}

/* The file itself must be blamed: passing it over and finding no update is not enough. */
static inline void assert_blamed(struct blob content, const char *how, size_t where)
{
    if (read_alone(content) || shelf_finding(&shelf, "no-update"))
        fail_msg("a file %s at %zu was not called bad", how, where);
}

static inline void assert_cuts_blamed(struct blob content, size_t from, size_t to)
{
    for (size_t size = from; size < to; size++)
        assert_blamed((struct blob){content.data, size}, "cut", size);
}

static inline void assert_damage_blamed(struct blob content, size_t from, size_t to)
{
    for (size_t offset = from; offset < to; offset++) {
        content.data[offset] ^= 0xc3;
        assert_blamed(content, "damaged", offset);
        content.data[offset] ^= 0xc3;
    }
}
