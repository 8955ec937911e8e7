/* What the UEFI application makes of its options, of names, and of firmware's memory map. */
#include <string.h>
#include <uchar.h>

#include "boot/uefi/options.h"
#include "boot/uefi/tables.h"
#include "kernel/memory.h"
#include "tests/support/no_hardware.h"
#include "tests/support/unit.h"

/* Without the literal's NUL. */
#define BYTES(literal)                                                                             \
    {                                                                                              \
        (const uint8_t *)(literal), sizeof(literal) - sizeof((literal)[0])                         \
    }
/* An active EFI_LOAD_OPTION named "ub", for the file \a. */
#define BOOT_ENTRY                                                                                 \
    u"\x0001\0\x000E"                                                                              \
    u"ub\0"                                                                                        \
    u"\x0404\x000A\\a\0"                                                                           \
    u"\xFF7F\x0004"

enum {
    LOADER_DATA = 2,
    BOOT_SERVICES_DATA = 4,
    RUNTIME_DATA = 6,
    FREE = 7,
    UNACCEPTED = 15,
    WRITE_BACK = 0x8,
    SPECIFIC_PURPOSE = 0x40000,
};

struct example {
    struct bytes given;
    const char *options;
};

/* Longer than the specification's, as in EDK2. */
struct descriptor {
    uint64_t type, start, virtual_start, pages, attributes, padding;
};

static struct boot_info info;

static void check_examples(void (*add)(struct boot_info *, struct bytes),
                           const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        memset(&info, 0, sizeof(info));
        add(&info, examples[i].given);
        assert_string_equal(info.options, examples[i].options);
        assert_null(info.problem_code);
    }
}

static void the_file_is_read_as_editors_save_it(void **state)
{
    (void)state;
    const struct example examples[] = {
        {{0}, ""},
        {BYTES("mode=lead\nthen=exit\n"), "mode=lead then=exit"},
        {BYTES("\xEF\xBB\xBF# a\r\nmode=lead\r\n\r\nthen=exit"), "mode=lead then=exit"},
        {BYTES("mode=lead\t# \"old\rthen=exit #\r"), "mode=lead then=exit"},
        {BYTES("ucode=\"run #2\",a#b # both"), "ucode=\"run #2\",a#b"},
        {BYTES(u"\xFEFF# a\r\nucode=\u00FC\u5FAE\r\n"), "ucode=\u00FC\u5FAE"},
        {BYTES(u"mode=lead\r\n"), "mode=lead"},
        {BYTES("\xFE\xFF\0x\0=\0y\0\r\0\n"), "x=y"},
        {BYTES("\0x\0=\0y"), "x=y"},
    };
    check_examples(uefi_options_add_file, examples, COUNT_OF(examples));
}

static void too_long_a_file_is_refused_whole(void **state)
{
    (void)state;
    static uint8_t file[20000] = "mode=serial";
    memset(file + strlen("mode=serial"), ' ', sizeof(file) - strlen("mode=serial"));
    memset(&info, 0, sizeof(info));
    uefi_options_add_file(&info, (struct bytes){file, sizeof(file)});
    assert_string_equal(info.problem, "ucodebench.conf is longer than 16384 bytes");
    assert_string_equal(info.options, "");
}

static void load_options_are_read_as_boot_managers_pass_them(void **state)
{
    (void)state;
    const struct example examples[] = {
        {BYTES(u"fs0:\\ucodebench.efi mode=lead\0stale"), "mode=lead"},
        {BYTES(u"\"fs0:\\my lab\\ucodebench.efi\" ucode=\u00FC"), "ucode=\u00FC"},
        {BYTES(u"ucodebench.efi\t--help"), "--help"},
        {BYTES(u"mode=lead then=exit"), "mode=lead then=exit"},
        {BYTES("mode=lead then=exit\n"), "mode=lead then=exit"},
        {BYTES(BOOT_ENTRY u"mode=lead"), "mode=lead"},
        {BYTES(BOOT_ENTRY), ""},
        /* Data of firmware's own. */
        {BYTES("\x4E\xAC\x08\x81\x11\x9F\x59\x4D\x85\x0E\xE2\x1A\x52\x2C\x59\xB2"), ""},
        {BYTES("\x4E\xAC=\x81 \x9F\x59"), ""},
        {BYTES("\0\0BO"), ""},
        {BYTES("AMBO"), ""},
    };
    check_examples(uefi_options_add_load_options, examples, COUNT_OF(examples));
}

static void names_are_utf8_or_else_latin1(void **state)
{
    (void)state;
    uint16_t units[8];
    assert_int_equal(unicode_to_utf16("f\u00FCr\u5FAE", units, COUNT_OF(units)), 4);
    assert_memory_equal(units, u"f\u00FCr\u5FAE", 10);
    assert_int_equal(unicode_to_utf16("f\xFCr\xE9", units, COUNT_OF(units)), 4);
    assert_memory_equal(units, u"f\u00FCr\u00E9", 10);
    assert_int_equal(unicode_to_utf16("abcdef", units, 3), 2);
    assert_memory_equal(units, u"ab", 6);
}

static void take(const struct descriptor *map, size_t count)
{
    info.free_memory.count = 0;
    uefi_memory_take((struct bytes){(const uint8_t *)map, count * sizeof(*map)}, sizeof(*map),
                     &info);
}

static uint64_t low_page(void)
{
    return memory_map_take(&info.free_memory, PAGE_SIZE, MEMORY_REAL_MODE);
}

static void only_plain_free_memory_is_used(void **state)
{
    (void)state;
    const struct descriptor map[] = {
        {FREE, 8 * GIB, .pages = 16, WRITE_BACK},
        {FREE, 9 * GIB, .pages = 16, WRITE_BACK | SPECIFIC_PURPOSE},
        {FREE, 10 * GIB, .pages = 16, 0},
        {BOOT_SERVICES_DATA, 11 * GIB, .pages = 16, WRITE_BACK},
        {LOADER_DATA, 12 * GIB, .pages = 16, WRITE_BACK},
        {UNACCEPTED, 13 * GIB, .pages = 16, WRITE_BACK},
        {0x80000000 + FREE, 14 * GIB, .pages = 16, WRITE_BACK},
        {FREE, PAGING_LIMIT, .pages = UINT64_MAX, WRITE_BACK},
    };
    memset(&info, 0, sizeof(info));
    take(map, COUNT_OF(map));
    assert_int_equal(info.free_memory.count, 1);
    assert_int_equal(info.free_memory.ranges[0].start, 8 * GIB);
    assert_int_equal(info.free_memory.ranges[0].end, 8 * GIB + 16 * PAGE_SIZE);
}

static void the_low_page_comes_from_the_safest_owner(void **state)
{
    (void)state;
    const struct descriptor map[] = {
        {FREE, 0, .pages = 1, WRITE_BACK},
        {RUNTIME_DATA, 0x9F000, .pages = 1, WRITE_BACK},
        {BOOT_SERVICES_DATA, 0x30000, .pages = 1, WRITE_BACK},
        {LOADER_DATA, 0x20000, .pages = 2, WRITE_BACK},
        {FREE, 0x10000, .pages = 1, WRITE_BACK},
    };
    const uint64_t pages[] = {0, 0, 0, 0x30000, 0x20000, 0x10000};
    memset(&info, 0, sizeof(info));
    info.page_table_pool = GIB;
    boot_info_add_module(&info, (struct boot_module){.address = 0x21008, .size = 2048});
    for (size_t count = 0; count <= COUNT_OF(map); count++) {
        take(map, count);
        assert_int_equal(low_page(), pages[count]);
    }
}

static void the_low_page_survives_a_long_map(void **state)
{
    (void)state;
    static struct descriptor map[1000];
    for (size_t i = 0; i < COUNT_OF(map); i++)
        map[i] = (struct descriptor){FREE, (i + 1) * GIB, .pages = 100 + i, WRITE_BACK};
    map[COUNT_OF(map) - 1] =
        (struct descriptor){BOOT_SERVICES_DATA, 0x8000, .pages = 1, WRITE_BACK};
    memset(&info, 0, sizeof(info));
    info.page_table_pool = 16 * MIB;
    take(map, COUNT_OF(map));
    assert_int_equal(low_page(), 0x8000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_file_is_read_as_editors_save_it),
        cmocka_unit_test(too_long_a_file_is_refused_whole),
        cmocka_unit_test(load_options_are_read_as_boot_managers_pass_them),
        cmocka_unit_test(names_are_utf8_or_else_latin1),
        cmocka_unit_test(only_plain_free_memory_is_used),
        cmocka_unit_test(the_low_page_comes_from_the_safest_owner),
        cmocka_unit_test(the_low_page_survives_a_long_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
