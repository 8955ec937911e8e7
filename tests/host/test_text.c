#include <stdio.h>
#include <string.h>

#include "kernel/lib/bytes.h"
#include "kernel/lib/text.h"
#include "tests/support/unit.h"

#define ASSERT_LIKE_PRINTF(...)                                                                    \
    do {                                                                                           \
        char ours[128], theirs[128];                                                               \
        text_format(ours, sizeof(ours), __VA_ARGS__);                                              \
        snprintf(theirs, sizeof(theirs), __VA_ARGS__);                                             \
        assert_string_equal(ours, theirs);                                                         \
    } while (0)

static void formats_agree_with_the_c_library(void **state)
{
    (void)state;
    ASSERT_LIKE_PRINTF("%u %u %lu %zu", 0u, UINT32_MAX, UINT64_MAX, SIZE_MAX);
    ASSERT_LIKE_PRINTF("%d %d %ld %ld", -1, INT32_MIN, INT64_MIN, INT64_MAX);
    ASSERT_LIKE_PRINTF("%x %08x %lx %03lu", 0xABCu, 0xABCu, UINT64_MAX, UINT64_C(7));
    ASSERT_LIKE_PRINTF("[%5u] [%-5u] [%2u] [%5d]", 42u, 42u, 12345u, -42);
    ASSERT_LIKE_PRINTF("[%10s] [%-10s] [%2s] [%s]", "right", "left", "long", "");
    ASSERT_LIKE_PRINTF("%c%c 100%% %.*s|%.*s", 'o', 'k', 3, "abcdef", 9, "abc");
}

static void a_precision_needs_no_nul(void **state)
{
    (void)state;
    const char letters[3] = {'a', 'b', 'c'};
    char buffer[8];
    text_format(buffer, sizeof(buffer), "%.*s", 3, letters);
    assert_string_equal(buffer, "abc");
}

static void text_is_cut_to_fit(void **state)
{
    (void)state;
    static const char whole[] = "name=  value 0x1f";
    for (size_t capacity = 1; capacity <= sizeof(whole); capacity++) {
        char *buffer = test_malloc(capacity);
        struct text text = text_in(buffer, capacity);
        text_add(&text, "name=%7s", "value");
        text_add(&text, " 0x%x", 31u);
        assert_int_equal(text.length, capacity - 1);
        assert_int_equal(strlen(buffer), capacity - 1);
        assert_memory_equal(buffer, whole, capacity - 1);
        test_free(buffer);
    }
}

static void hide_spaces(struct text *text, char character)
{
    text_put(text, (char)(character == ' ' ? '_' : character));
}

static void only_arguments_are_escaped(void **state)
{
    (void)state;
    char buffer[32];
    struct text text = text_in(buffer, sizeof(buffer));
    text.escape = hide_spaces;
    text_add(&text, "a b %5s", "c d");
    assert_string_equal(buffer, "a b   c_d");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_agree_with_the_c_library),
        cmocka_unit_test(a_precision_needs_no_nul),
        cmocka_unit_test(text_is_cut_to_fit),
        cmocka_unit_test(only_arguments_are_escaped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
