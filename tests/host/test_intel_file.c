/* Intel's binary and text files, whole and damaged. */
#include "tests/support/catalog_checks.h"

static const struct intel_spec skylake = {0x50654, 0xb7, 0x200005e, .minimum = 0x200004d};
static const struct intel_spec extended = {0x806f8, 0x87, 0x2b000650,
                                           .aliases = {{0x806f7, 0x87}, {0x806f6, 0x10}}};

TEST(bundle_is_listed_in_place)
{
    build_intel(&file, (struct intel_spec){0x650, 1, 0x40, .zero_sizes = true});
    build_intel(&file, skylake);
    const uint8_t *data = fixture_add(&fixture, "bundle", file);
    assert_true(catalog_close(&fixture.catalog));
    assert_int_equal(fixture.finding_count, 0);
    assert_int_equal(fixture.catalog.count, 2);
    const struct update *update = fixture.catalog.first->next;
    assert_ptr_equal(update->bytes.data, data + 2048);
    assert_int_equal(update->bytes.size, 2048);
    assert_int_equal(update->offset, 2048);
    assert_int_equal(update->signature, 0x50654);
    assert_int_equal(update->platforms, 0xb7);
    assert_int_equal(update->revision, 0x200005e);
    assert_int_equal(update->minimum, 0x200004d);
    assert_int_equal(update->date, 0x04022019);
    assert_string_equal(update->file, "bundle");
}

TEST(data_size_zero_overrules_the_total)
{
    build_intel(&file, (struct intel_spec){0x650, 1, 0x40, .zero_sizes = true});
    blob_set_u32(&file, 32, 4096);
    blob_set_u32(&file, 44, -4096U);
    assert_true(read_alone(file));
    assert_int_equal(fixture.catalog.first->bytes.size, 2048);
}

TEST(every_cut_and_every_damaged_byte_is_an_error)
{
    build_intel(&file, extended);
    assert_cuts_fail(file, 1, file.size);
    assert_damage_fails(file, 0, file.size);
}

TEST(each_fault_has_its_code_and_offset)
{
    const size_t table = 4096 - 44;
    const struct {
        size_t field;
        uint32_t value;
        const char *code;
        size_t offset;
    } faults[] = {
        {2048 + 0, 0, "update-header", 2048},
        {2048 + 0, 2, "update-checksum", 2048}, /* not mistaken for an In-Field Scan image */
        {2048 + 20, 2, "update-header", 2048},
        {2048 + 28, 1955, "update-size", 2048},
        {2048 + 28, 0xfffffffc, "update-size", 2048},
        {2048 + 32, 0xfffffc00, "update-truncated", 2048},
        {2048 + 100, 0, "update-checksum", 2048},
        {table, 0x40000002, "extended-size", table}, /* 2 entries, if the product wraps */
        {table + 8, 1, "extended-checksum", table},
        {table + 32, 0x806f5, "extended-checksum", table + 32},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        blob_free(&file);
        build_intel(&file, skylake);
        build_intel(&file, extended);
        blob_set_u32(&file, faults[i].field, faults[i].value);
        assert_rejected(file, faults[i].code, faults[i].offset);
    }
}

/* Shaped like a radio's download blocks, a table of segments, and plain tables of numbers. */
TEST(other_firmware_that_starts_with_a_1_is_passed_over)
{
    static const uint32_t starts[][12] = {
        {1, 0xc0000000, 0x200, 0x5eed1234, 0x68004800, 0x69803000, 0xd1052800, 0x78c04800},
        {1, 0x4000000, 0x1c0, 0x40f91234},
        {1, 4, 0x18, 0x60, 0xd0, 0x3100, 1, 1, 0x50},
        {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1},
        {1, 0x800000, 0x2000, 0, 0, 1, 4},
        {1},
    };
    static const size_t sizes[] = {12, 48, 4096, 10000};
    for (size_t i = 0; i < COUNT_OF(starts) * COUNT_OF(sizes); i++) {
        blob_free(&file);
        blob_add(&file, starts[i / COUNT_OF(sizes)], sizeof(starts[0]));
        blob_add(&file, NULL, 10000);
        assert_false(read_alone((struct blob){file.data, sizes[i % COUNT_OF(sizes)]}));
        assert_string_equal(fixture.findings[0].code, "not-microcode");
    }
}

TEST(damage_to_several_fields_is_an_error)
{
    for (unsigned fields = 1; fields < BIT(12); fields++) {
        /* Any three fields, where a size counts for two. */
        if (__builtin_popcount(fields) + !!(fields & (BIT(7) | BIT(8))) > 3)
            continue;
        blob_free(&file);
        build_intel(&file, skylake);
        for (size_t field = 0; field < 12; field++) {
            if (fields & BIT(field))
                blob_set_u32(&file, 4 * field, 0xdeadbeef);
        }
        assert_bad_file(file, "damaged in the fields", fields);
    }
}

TEST(a_header_beyond_recognition_is_an_error_by_its_name)
{
    build_intel(&file, skylake);
    memset(file.data + 4, 0x5a, 44);
    const char *names[] = {"ucode/06-55-04", "0f-04-0a.initramfs", "x\\GenuineIntel.bin",
                           "06-55-04/radio.bin", "01-radio.bin"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        fixture_add(&fixture, names[i], file);
        assert_string_equal(fixture.findings[i].code, i < 3 ? "update-header" : "not-microcode");
    }
}

TEST(a_tail_that_is_no_update_is_an_error)
{
    build_intel(&file, skylake);
    blob_add_text(&file, "\n");
    assert_rejected(file, "update-truncated", 2048);
}

TEST(padded_slots_are_read_and_a_cut_one_is_an_error)
{
    for (int padding = 0; padding <= 0xff; padding += 0xff) {
        blob_free(&file);
        blob_pad(&file, padding, 4096);
        build_intel(&file, skylake);
        blob_pad(&file, padding, 2049);
        size_t second = file.size;
        build_intel(&file, extended);
        blob_pad(&file, padding, 3);
        assert_true(read_alone(file));
        assert_int_equal(fixture.finding_count, 0);
        assert_int_equal(fixture.catalog.count, 2);
        assert_int_equal(fixture.catalog.last->offset, second);
        assert_cuts_fail(file, second + 1, second + 2048);
        memset(file.data + second + 1024, padding, 1024);
        assert_rejected(file, "update-checksum", second);
    }
}

TEST(an_update_after_other_data_is_never_missed_silently)
{
    blob_add_text(&file, "Read me.\r\n");
    build_intel(&file, skylake);
    assert_true(read_alone(file));
    assert_int_equal(fixture.catalog.first->offset, 10);
    assert_int_equal(fixture_finding(&fixture, "stray-bytes")->severity, SEVERITY_WARNING);
    file.data[3] = 2;
    assert_rejected(file, "no-update", 10);
    assert_says(fixture_finding(&fixture, "embedded"), "extract it");
}

TEST(in_field_scan_images_are_never_listed)
{
    build_intel(&file, (struct intel_spec){0x806f8, 0x87, 0x7fffffff, .type = 2});
    assert_false(read_alone(file));
    assert_says(fixture_finding(&fixture, "no-update"), "In-Field Scan");
    build_intel(&file, extended);
    assert_true(read_alone(file));
    assert_int_equal(fixture.catalog.count, 1);
    assert_int_equal(fixture.catalog.first->revision, extended.revision);
}

TEST(an_irregular_size_is_listed_with_a_warning)
{
    build_intel(&file, (struct intel_spec){0x106c0, 1, 7, .size = 5168});
    assert_true(read_alone(file));
    assert_true(fixture.catalog.first->irregular_size);
    assert_int_equal(fixture.findings[0].severity, SEVERITY_WARNING);
    assert_says(&fixture.findings[0], "force=on");
}

static void build_text(const char *start, const char *line_end)
{
    struct blob binary = {0};
    build_intel(&binary, skylake);
    blob_free(&file);
    blob_add_text(&file, start);
    build_intel_text(&file, binary, line_end);
    blob_free(&binary);
}

static void assert_text_reads(struct blob text)
{
    struct blob binary = {0};
    build_intel(&binary, skylake);
    assert_true(read_alone(text));
    assert_int_equal(fixture.catalog.count, 1);
    assert_memory_equal(fixture.catalog.first->bytes.data, binary.data, binary.size);
    blob_free(&binary);
}

TEST(text_reads_however_it_was_saved)
{
    const char *starts[] = {"", "\xef\xbb\xbf", "\n\n  ", "// \xc2\xa9\n", "/* a\n 0x1 **/"};
    const char *line_ends[] = {"\n", "\r\n", "\r", "\r\r\n", " \t\n\n", "\xc2\xa0\n", "\n\x1a"};
    for (size_t i = 0; i < COUNT_OF(starts) * COUNT_OF(line_ends); i++) {
        build_text(starts[i % COUNT_OF(starts)], line_ends[i / COUNT_OF(starts)]);
        assert_text_reads(file);
    }
    build_text("", "\n");
    for (size_t i = 0; i < file.size; i++)
        file.data[i] -= file.data[i] >= 'a' ? 'a' - 'A' : 0;
    assert_text_reads((struct blob){file.data, file.size - strlen(",\n")});
}

TEST(text_reads_as_utf16)
{
    build_text("", "\r\n");
    for (unsigned form = 0; form < 4; form++) {
        bool big_endian = form & 1;
        struct blob wide = {0};
        if (form & 2)
            blob_add_text(&wide, big_endian ? "\xfe\xff" : "\xff\xfe");
        size_t start = wide.size;
        blob_add(&wide, NULL, 2 * file.size);
        for (size_t i = 0; i < file.size; i++)
            wide.data[start + 2 * i + big_endian] = file.data[i];
        assert_text_reads(wide);
        blob_free(&wide);
    }
}

TEST(bad_text_is_an_error_with_its_line)
{
    build_text("", "\r\n");
    size_t first = (size_t)((uint8_t *)memmem(file.data, file.size, "0x00000001", 10) - file.data);
    assert_cuts_fail(file, strlen("/+++"), first + 200);
    assert_cuts_fail(file, file.size - 100, file.size - strlen(",\r\n"));
    struct blob unlicensed = {file.data + first, file.size - first};
    assert_cuts_fail(unlicensed, 2, 100);
    assert_damage_fails(unlicensed, 0, 10);

    file.data[first + 49 + 5] = 'g';
    assert_rejected(file, "text-syntax", first + 49);
    assert_says(&fixture.findings[0], "line 6 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(bundle_is_listed_in_place),
        FIXTURE_TEST(data_size_zero_overrules_the_total),
        FIXTURE_TEST(every_cut_and_every_damaged_byte_is_an_error),
        FIXTURE_TEST(each_fault_has_its_code_and_offset),
        FIXTURE_TEST(other_firmware_that_starts_with_a_1_is_passed_over),
        FIXTURE_TEST(damage_to_several_fields_is_an_error),
        FIXTURE_TEST(a_header_beyond_recognition_is_an_error_by_its_name),
        FIXTURE_TEST(a_tail_that_is_no_update_is_an_error),
        FIXTURE_TEST(padded_slots_are_read_and_a_cut_one_is_an_error),
        FIXTURE_TEST(an_update_after_other_data_is_never_missed_silently),
        FIXTURE_TEST(in_field_scan_images_are_never_listed),
        FIXTURE_TEST(an_irregular_size_is_listed_with_a_warning),
        FIXTURE_TEST(text_reads_however_it_was_saved),
        FIXTURE_TEST(text_reads_as_utf16),
        FIXTURE_TEST(bad_text_is_an_error_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
