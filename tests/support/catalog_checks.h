/* cmocka set-up and assertions around one catalog and one file under construction. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "tests/support/catalog_fixture.h"

#define FIXTURE_TEST(body) cmocka_unit_test_setup_teardown(body, fixture_setup, fixture_teardown)
#define TEST(name) static void name(void **state __attribute__((unused)))

static struct fixture fixture;
static struct blob file;

static inline int fixture_setup(void **state __attribute__((unused)))
{
    fixture_open(&fixture);
    return 0;
}

static inline int fixture_teardown(void **state __attribute__((unused)))
{
    fixture_free(&fixture);
    blob_free(&file);
    return 0;
}

/* Starts the fixture afresh with only this file, and returns catalog_close's answer. */
static inline bool read_alone(struct blob content)
{
    fixture_free(&fixture);
    fixture_open(&fixture);
    fixture_add(&fixture, "input", content);
    return catalog_close(&fixture.catalog);
}

static inline void assert_says(const struct finding *finding, const char *words)
{
    if (!finding || !strstr(finding->message, words))
        fail_msg("no \"%s\" in \"%s\"", words, finding ? finding->message : "(no such finding)");
}

static inline void assert_rejected(struct blob content, const char *code, size_t offset)
{
    assert_false(read_alone(content));
    assert_int_equal(fixture.error_count, 1);
    const struct finding *finding = &fixture.findings[fixture.finding_count - 1];
    assert_string_equal(finding->code, code);
    assert_true(finding->has_offset);
    assert_int_equal(finding->offset, offset);
    char words[32];
    text_format(words, sizeof(words), "offset %zu", offset);
    assert_says(finding, words);
}

/* The file itself must be called bad: passing it over and finding no update is not enough. */
static inline void assert_bad_file(struct blob content, const char *how, size_t where)
{
    if (read_alone(content) || fixture_finding(&fixture, "no-update"))
        fail_msg("a file %s at %zu was not called bad", how, where);
}

static inline void assert_cuts_fail(struct blob content, size_t from, size_t to)
{
    for (size_t size = from; size < to; size++)
        assert_bad_file((struct blob){content.data, size}, "cut", size);
}

static inline void assert_damage_fails(struct blob content, size_t from, size_t to)
{
    for (size_t offset = from; offset < to; offset++) {
        content.data[offset] ^= 0xc3;
        assert_bad_file(content, "damaged", offset);
        content.data[offset] ^= 0xc3;
    }
}
