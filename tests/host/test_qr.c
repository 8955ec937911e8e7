/* Compares our QR codes, module by module, with those of Debian's libqrcodegen. */
#include <qrcodegen/qrcodegen.h>
#include <stdlib.h>

#include "kernel/lib/qr.h"
#include "tests/support/unit.h"

static struct qr ours;
static uint8_t data[qrcodegen_BUFFER_LEN_MAX];

static void assert_same_code(size_t size, int width)
{
    static uint8_t theirs[qrcodegen_BUFFER_LEN_MAX];
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)random();
    assert_true(qr_encode(&ours, (struct bytes){data, size}));
    assert_true(qrcodegen_encodeBinary(data, size, theirs, qrcodegen_Ecc_LOW, 1, 40,
                                       qrcodegen_Mask_0, false));
    assert_int_equal(ours.width, width);
    assert_int_equal(qrcodegen_getSize(theirs), width);
    for (int y = -1; y <= width; y++) {
        for (int x = -1; x <= width; x++)
            assert_int_equal(qr_is_dark(&ours, x, y), qrcodegen_getModule(theirs, x, y));
    }
}

static void every_version_matches_at_its_emptiest_and_fullest(void **state)
{
    (void)state;
    srandom(1);
    assert_same_code(0, 21);
    for (size_t width = 21; width <= QR_WIDTH_LIMIT; width += 4) {
        assert_same_code(qr_capacity(width - 1) + 1, (int)width);
        assert_same_code(qr_capacity(width), (int)width);
    }
}

static void more_than_the_largest_holds_is_refused(void **state)
{
    (void)state;
    assert_int_equal(qr_capacity(SIZE_MAX), QR_BYTE_LIMIT);
    assert_false(qr_encode(&ours, (struct bytes){data, QR_BYTE_LIMIT + 1}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_version_matches_at_its_emptiest_and_fullest),
        cmocka_unit_test(more_than_the_largest_holds_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
