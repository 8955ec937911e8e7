#include <string.h>

#include "kernel/lib/checksum.h"
#include "tests/support/unit.h"

/* The lengths lie on each side of where the padding needs another block. From Python's hashlib. */
static void sha256_of_runs_of_a(void **state)
{
    (void)state;
    static const struct {
        size_t size;
        const char *digest;
    } rows[] = {
        {0, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
        {1, "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"},
        {55, "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318"},
        {56, "b35439a4ac6f0948b6d6f9e3c6af0f5f590ce20f1bde7090ef7970686ec6738a"},
        {63, "7d3e74a05d7db15bce4ad9ec0658ea98e3f06eeecf16b4c6fff2da457ddc2f34"},
        {64, "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb"},
        {65, "635361c48bb9eab14198e76ea8ab7f1a41685d6ad62aa9146d301d4f17eb0ae0"},
        {119, "31eba51c313a5c08226adf18d4a359cfdfd8d2e816b13f4af952f7ea6584dcfb"},
        {120, "2f3d335432c70b580af0e8e1b3674a7c020d683aa5f73aaaedfdc55af904c21c"},
        {1000000, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"},
    };
    static uint8_t letters[1000000];
    memset(letters, 'a', sizeof(letters));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct bytes message = {letters + sizeof(letters) - rows[i].size, rows[i].size};
        struct sha256 digest = sha256_of(message);
        assert_string_equal(digest.hex, rows[i].digest);
    }
}

static void sha256_of_every_byte(void **state)
{
    (void)state;
    uint8_t bytes[256];
    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = (uint8_t)i;
    struct sha256 digest = sha256_of((struct bytes){bytes, sizeof(bytes)});
    assert_string_equal(digest.hex,
                        "40aff2e9d2d8922e47afd4648e6967497158785fbd1da870e7110266bf944880");
}

static void crc32_gives_the_check_value_however_it_is_split(void **state)
{
    (void)state;
    static const char digits[] = "123456789";
    for (size_t split = 0; split <= 9; split++)
        assert_int_equal(crc32_add(crc32_add(0, digits, split), digits + split, 9 - split),
                         0xCBF43926);
    assert_int_equal(crc32_add(0, "\xFF\xFF\xFF\xFF", 4), 0xFFFFFFFF);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sha256_of_runs_of_a),
        cmocka_unit_test(sha256_of_every_byte),
        cmocka_unit_test(crc32_gives_the_check_value_however_it_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
