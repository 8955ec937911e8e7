#include "kernel/lib/bytes.h"
#include "tests/support/ask_answer.h"
#include "tests/support/no_hardware.h"
#include "tests/support/unit.h"

static struct ask_line line;
static char answer[CMDLINE_SIZE];

static unsigned feed(const char *bytes)
{
    return ask_answer_feed(&line, bytes, strlen(bytes), answer);
}

/* The checksum is zlib's, so this does not rest on our own CRC. */
static void an_answer_counts_once_with_any_line_ending(void **state)
{
    (void)state;
    static const char *const endings[] = {"\r\n", "\n", "\r"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        assert_int_equal(feed("UCB1 0 options mode=serial%2Clead then=exit *78de00f8"), 0);
        assert_int_equal(feed(endings[i]), 1);
        assert_string_equal(answer, "mode=serial,lead then=exit");
    }
}

static void an_answer_may_be_empty(void **state)
{
    (void)state;
    answer[0] = 'x';
    assert_int_equal(feed(ask_answer_signed("UCB1 0 options")), 1);
    assert_string_equal(answer, "");
}

static void no_flipped_bit_or_lost_byte_passes(void **state)
{
    (void)state;
    const char *good = ask_answer_signed("UCB1 0 options width=12");
    size_t size = strlen(good);
    for (size_t i = 0; i < size - 2; i++) {
        char damaged[64];
        for (unsigned bit = 0; bit < 8; bit++) {
            memcpy(damaged, good, size + 1);
            damaged[i] = (char)(damaged[i] ^ 1 << bit);
            assert_int_equal(ask_answer_feed(&line, damaged, size, answer), 0);
        }
        assert_int_equal(ask_answer_feed(&line, good, i, answer) + feed(good + i + 1), 0);
    }
}

static void other_records_and_bad_escapes_are_ignored(void **state)
{
    (void)state;
    static const char *const bodies[] = {
        "UCB1 0 ask seconds=5",  "UCB1 1 options ask=1",   "UCB1 0 optionsask=1",
        "UCB1 0 options a=%",    "UCB1 0 options a=%4",    "UCB1 0 options a=%zz",
        "UCB1 0 options a=%0x1", "UCB1 0 options a=%00 b",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        assert_int_equal(feed(ask_answer_signed(bodies[i])), 0);
}

static void noise_of_any_length_or_a_broken_answer_may_come_first(void **state)
{
    (void)state;
    for (size_t noise = CMDLINE_SIZE - 80; noise < CMDLINE_SIZE + 20; noise++) {
        feed("UCB1 0 options mode=ser");
        for (size_t i = 0; i < noise; i++)
            assert_false(ask_receive(&line, (char)(i % 2 ? 0xFF : 0), answer));
        assert_int_equal(feed(ask_answer_signed("UCB1 0 options mode=lead")), 1);
        assert_string_equal(answer, "mode=lead");
    }
}

static void the_longest_line_fits_and_a_longer_one_is_dropped_whole(void **state)
{
    (void)state;
    static char body[ASK_ANSWER_SIZE];
    int digits = CMDLINE_SIZE - (int)strlen("UCB1 0 options ask= *12345678");
    for (int extra = 0; extra <= 1; extra++) {
        snprintf(body, sizeof(body), "UCB1 0 options ask=%0*d", digits + extra, 1);
        assert_int_equal(feed(ask_answer_signed(body)), !extra);
        assert_int_equal(strlen(answer), 4 + digits);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_counts_once_with_any_line_ending),
        cmocka_unit_test(an_answer_may_be_empty),
        cmocka_unit_test(no_flipped_bit_or_lost_byte_passes),
        cmocka_unit_test(other_records_and_bad_escapes_are_ignored),
        cmocka_unit_test(noise_of_any_length_or_a_broken_answer_may_come_first),
        cmocka_unit_test(the_longest_line_fits_and_a_longer_one_is_dropped_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
