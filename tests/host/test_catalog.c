/* Archives, format detection and the catalog's limits. */
#include "tests/support/catalog_checks.h"

#define INTEL_PATH "kernel/x86/microcode/GenuineIntel.bin"
#define CONTENT 148 /* where a first member with that path starts */
#define TEXT(literal) ((struct blob){(uint8_t *)(literal), sizeof(literal) - 1})
#define ZSTD TEXT("\x28\xb5\x2f\xfd....")

static void add_archive(const char *path, struct blob content)
{
    struct blob archive = {0};
    build_cpio_member(&archive, path, content);
    build_cpio_trailer(&archive);
    blob_add(&file, archive.data, archive.size);
    blob_free(&archive);
}

static void add_intel_archive(const char *path)
{
    struct blob update = {0};
    build_intel(&update, (struct intel_spec){0x50654, 0xb7, .revision = 0x200005e});
    add_archive(path, update);
    blob_free(&update);
}

TEST(archives_concatenate_with_any_padding_and_path)
{
    const char *paths[] = {INTEL_PATH, "./" INTEL_PATH, "/" INTEL_PATH, "KERNEL\\A.BIN", "a"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        blob_add(&file, NULL, i + 1);
        add_intel_archive(paths[i]);
    }
    file.size -= 3; /* the last trailer loses its padding */
    add_intel_archive("b");
    assert_true(read_alone(file));
    assert_int_equal(fixture.finding_count, 0);
    assert_int_equal(fixture.catalog.count, COUNT_OF(paths) + 1);
    assert_int_equal(fixture.catalog.first->offset, 1 + CONTENT);
    assert_memory_equal(fixture.catalog.first->member.data, INTEL_PATH, strlen(INTEL_PATH));
}

TEST(a_cut_or_damaged_archive_is_an_error)
{
    add_intel_archive(INTEL_PATH);
    assert_cuts_fail(file, 1, file.size - 3);
    assert_damage_fails(file, 0, 110);
    assert_rejected((struct blob){file.data, CONTENT + 2048}, "archive-truncated", CONTENT + 2048);
    file.data[CONTENT + 100]++;
    assert_rejected(file, "update-checksum", CONTENT);
    assert_says(&fixture.findings[0], INTEL_PATH);
}

TEST(an_archive_checksum_is_verified)
{
    add_intel_archive(INTEL_PATH);
    file.data[5] = '2';
    assert_rejected(file, "archive-checksum", CONTENT);
    unsigned sum = 0;
    for (size_t i = 0; i < 2048; i++)
        sum += file.data[CONTENT + i];
    char digits[9];
    text_format(digits, sizeof(digits), "%08x", sum);
    memcpy(file.data + 102, digits, 8);
    assert_true(read_alone(file));
}

TEST(a_weak_match_counts_only_where_microcode_belongs)
{
    add_intel_archive(INTEL_PATH);
    add_archive("lib/firmware/radio.bin", TEXT("\1\0\0\0radio"));
    add_archive("lib/modules/disk.ko.zst", ZSTD);
    assert_true(read_alone(file));
    assert_int_equal(fixture.finding_count, 0);
    add_archive("lib/firmware/Intel-ucode/06-55-04", TEXT("\1\0\0\0radio"));
    assert_false(read_alone(file));
}

TEST(compressed_data_that_blocks_the_search_is_named)
{
    add_archive("init", TEXT("#!/bin/sh"));
    size_t offset = file.size;
    blob_add(&file, ZSTD.data, ZSTD.size);
    add_intel_archive(INTEL_PATH);
    assert_rejected(file, "no-update", offset);
    assert_says(fixture_finding(&fixture, "no-update"), "zstd-compressed data blocked the search");
}

TEST(every_module_is_searched)
{
    add_intel_archive(INTEL_PATH);
    fixture_add(&fixture, "initrd.img", TEXT("\x1f\x8b\x08...."));
    fixture_add(&fixture, "early.cpio", file);
    assert_true(catalog_close(&fixture.catalog));
    assert_says(fixture_finding(&fixture, "compressed"), "initrd.img, offset 0: gzip");
}

TEST(other_files_are_passed_over_with_a_note)
{
    const struct blob others[] = {
        TEXT("# Microcode\n\nSee the notes.\n"),
        TEXT("0x00050654 is Skylake\n"),
        TEXT("/* A licence */\n"),
        TEXT("DMA notes"),
        TEXT("1 2\n"),
        TEXT("\0\0\0\0\0\0\0\0"),
        TEXT("\xff\xfeH\0i\0"),
        TEXT("0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
             "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef  06-55-04\n"),
    };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_false(read_alone(others[i]));
        assert_int_equal(fixture.findings[0].severity, SEVERITY_NOTE);
        assert_string_equal(fixture.findings[1].code, "no-update");
    }
    assert_false(read_alone((struct blob){0}));
    assert_says(fixture_finding(&fixture, "no-update"), "empty");
}

TEST(one_bad_file_fails_the_catalog)
{
    add_intel_archive(INTEL_PATH);
    char name[1000] = {0};
    memset(name, 'a', sizeof(name) - 1);
    fixture_add(&fixture, name, TEXT("\1\0"));
    fixture_add(&fixture, "good", file);
    assert_false(catalog_close(&fixture.catalog));
    assert_says(&fixture.findings[0], "2 are left");
}

TEST(notes_do_not_flood_the_log)
{
    for (size_t i = 0; i < 30; i++)
        add_archive("microcode/README", TEXT("Read me."));
    add_intel_archive(INTEL_PATH);
    assert_true(read_alone(file));
    assert_int_equal(fixture.finding_count, 17);
    assert_string_equal(fixture.findings[16].code, "more-remarks");
}

TEST(the_size_limit_counts_all_microcode_and_reads_nothing)
{
    add_intel_archive(INTEL_PATH);
    fixture_add(&fixture, "early.cpio", file);
    fixture_add(&fixture, "README", TEXT("Read me."));
    assert_int_equal(fixture.catalog.total_size, file.size);
    uint8_t only;
    catalog_add(&fixture.catalog, "huge", &only, CATALOG_SIZE_LIMIT - file.size + 1);
    assert_false(catalog_close(&fixture.catalog));
    assert_says(fixture_finding(&fixture, "size-limit"), "512 MiB");
}

TEST(running_out_of_memory_is_an_error)
{
    add_intel_archive(INTEL_PATH);
    fixture.memory = 1;
    fixture_add(&fixture, "input", file);
    assert_false(catalog_close(&fixture.catalog));
    assert_non_null(fixture_finding(&fixture, "out-of-memory"));
}

TEST(memory_is_one_record_for_each_update)
{
    for (size_t i = 0; i < 100; i++)
        add_intel_archive(INTEL_PATH);
    assert_true(read_alone(file));
    assert_int_equal(fixture.allocated, 100 * sizeof(struct update));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(archives_concatenate_with_any_padding_and_path),
        FIXTURE_TEST(a_cut_or_damaged_archive_is_an_error),
        FIXTURE_TEST(an_archive_checksum_is_verified),
        FIXTURE_TEST(a_weak_match_counts_only_where_microcode_belongs),
        FIXTURE_TEST(compressed_data_that_blocks_the_search_is_named),
        FIXTURE_TEST(every_module_is_searched),
        FIXTURE_TEST(other_files_are_passed_over_with_a_note),
        FIXTURE_TEST(one_bad_file_fails_the_catalog),
        FIXTURE_TEST(notes_do_not_flood_the_log),
        FIXTURE_TEST(the_size_limit_counts_all_microcode_and_reads_nothing),
        FIXTURE_TEST(running_out_of_memory_is_an_error),
        FIXTURE_TEST(memory_is_one_record_for_each_update),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
