/* AMD's containers and bare patches, whole and damaged. */
#include "tests/support/catalog_checks.h"
#include "ucode/choose.h"

static const struct amd_spec milan = {0xa00f11, 0x0a0011de, .minimum = 0x0a0011d9};
static const struct amd_spec jaguar = {0x700f01, .revision = 0x0700010f};
static const struct amd_spec shanghai = {0x100f42, 0x010000db, .alias = 0x100f52};

/* In a container of one patch for one CPU. */
enum {
    TABLE_ID = 24,
    SECTION = 44,
    PATCH = 52
};

static bool first_fits(uint32_t signature)
{
    return update_fits(fixture.catalog.first,
                       &(struct ucode_cpu){VENDOR_AMD, .signature = signature});
}

TEST(containers_concatenate_at_odd_offsets)
{
    build_amd_container(&file, &jaguar, 1);
    size_t second = file.size;
    build_amd_container(&file, &milan, 1);
    assert_true(read_alone(file));
    assert_int_equal(fixture.finding_count, 0);
    assert_int_equal(fixture.catalog.count, 2);
    const struct update *update = fixture.catalog.last;
    assert_int_equal(update->offset, second + PATCH);
    assert_int_equal(update->signature, 0xa00f11);
    assert_int_equal(update->revision, 0x0a0011de);
    assert_int_equal(update->minimum, 0x0a0011d9);
    assert_memory_equal(update->bytes.data, file.data + second + PATCH, 5568);
}

TEST(the_table_decides_before_zen)
{
    build_amd_container(&file, &shanghai, 1);
    assert_true(read_alone(file));
    assert_true(first_fits(0x100f42) && first_fits(0x100f52));
    assert_false(first_fits(0x100f43));

    blob_free(&file);
    build_amd_container(&file, &jaguar, 1);
    blob_set_u32(&file, TABLE_ID, 0x7002);
    assert_false(read_alone(file));
    assert_says(fixture_finding(&fixture, "no-update"), "no CPU for ID 0x7001");
}

TEST(the_revision_decides_from_zen_on)
{
    build_amd_container(&file, &(struct amd_spec){0xa00f11, 0x0a0011de, .alias = 0xa00f12}, 1);
    assert_true(read_alone(file));
    assert_true(first_fits(0xa00f11));
    assert_false(first_fits(0xa00f12));
}

TEST(a_minimum_differs_in_its_low_byte_only)
{
    build_amd_patch(&file, (struct amd_spec){0xa00f11, 0x0a0011de, .minimum = 0x0a0012d9});
    assert_true(read_alone(file));
    assert_int_equal(fixture.catalog.first->minimum, 0);
    blob_free(&file);
    build_amd_patch(&file, (struct amd_spec){0x830f10, 0x0830107c, .minimum = 0x08301070});
    assert_true(read_alone(file));
    assert_int_equal(fixture.catalog.first->minimum, 0);
}

TEST(a_cut_or_damaged_container_is_an_error)
{
    build_amd_container(&file, &jaguar, 1);
    assert_cuts_fail(file, 1, file.size);
    assert_damage_fails(file, 0, 12);
    assert_damage_fails(file, SECTION, PATCH);
    assert_rejected((struct blob){file.data, 100}, "update-truncated", PATCH);
}

TEST(a_cut_or_damaged_bare_patch_is_an_error)
{
    build_amd_patch(&file, milan);
    assert_true(read_alone(file));
    assert_int_equal(fixture.catalog.first->signature, 0xa00f11);
    assert_cuts_fail(file, 4, file.size);
    assert_damage_fails(file, 0, 4);
}

TEST(an_oversized_patch_blocks_no_other)
{
    build_amd_container(&file, (struct amd_spec[]){{0xb00f21, 0xb002161, .size = 20000}, milan}, 2);
    assert_true(read_alone(file));
    assert_int_equal(fixture.catalog.count, 1);
    assert_int_equal(fixture.catalog.first->revision, milan.revision);
    assert_int_equal(fixture.findings[0].severity, SEVERITY_WARNING);
    assert_says(fixture_finding(&fixture, "update-size"), "20000 bytes");

    blob_free(&file);
    build_amd_patch(&file, milan);
    blob_add_text(&file, "x");
    assert_rejected(file, "no-update", 0);
    assert_says(fixture_finding(&fixture, "update-size"), "5569 bytes");
}

TEST(a_k8_revision_is_not_decoded_as_zen)
{
    build_amd_patch(&file, (struct amd_spec){0x40f01, 0xc0012102, .size = 512});
    blob_set_u32(&file, 8, 0x01108000);
    assert_true(read_alone(file));
    assert_int_equal(fixture.finding_count, 0);
    assert_int_equal(fixture.catalog.first->signature, 0x40f01);
    assert_cuts_fail(file, 32, file.size);
}

TEST(padding_around_containers_and_bare_patches_is_skipped)
{
    for (unsigned form = 0; form < 4; form++) {
        blob_free(&file);
        for (size_t slot = 0; slot < 3; slot++) {
            blob_pad(&file, form & 1 ? 0xff : 0, 100 + slot);
            if (form & 2)
                build_amd_container(&file, &milan, 1);
            else
                build_amd_patch(&file, milan);
        }
        size_t end = file.size;
        blob_pad(&file, form & 1 ? 0xff : 0, 7);
        assert_true(read_alone(file));
        assert_int_equal(fixture.finding_count, 0);
        assert_int_equal(fixture.catalog.count, 3);
        assert_int_equal(fixture.catalog.last->offset, end - 5568);
        assert_int_equal(fixture.catalog.last->bytes.size, 5568);
        assert_cuts_fail(file, end - 5568 + 4, end - 5568 + 100);
    }
}

TEST(text_around_containers_is_a_warning)
{
    blob_add_text(&file, "Notes on DMA\n");
    build_amd_container(&file, &jaguar, 1);
    blob_add_text(&file, "-----BEGIN PGP SIGNATURE-----\n");
    size_t second = file.size;
    build_amd_container(&file, &milan, 1);
    blob_add_text(&file, "\n");
    assert_true(read_alone(file));
    assert_int_equal(fixture.catalog.count, 2);
    assert_int_equal(fixture.catalog.last->offset, second + PATCH);
    assert_int_equal(fixture.finding_count, 3);
    for (size_t i = 0; i < fixture.finding_count; i++)
        assert_int_equal(fixture.findings[i].severity, SEVERITY_WARNING);
    assert_says(&fixture.findings[1], "30 bytes after");
}

TEST(a_bare_patch_after_other_data_is_never_missed_silently)
{
    const struct amd_spec specs[] = {milan, jaguar, shanghai};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        size_t offset = 255 + i;
        blob_free(&file);
        blob_pad(&file, 'x', offset);
        build_amd_patch(&file, specs[i]);
        assert_true(read_alone(file));
        assert_int_equal(fixture.catalog.first->offset, offset);
        assert_int_equal(fixture_finding(&fixture, "stray-bytes")->severity, SEVERITY_WARNING);

        file.data[3] = 2;
        blob_pad(&file, 3, 100);
        assert_rejected(file, "no-update", offset);
        assert_says(fixture_finding(&fixture, "embedded"), "extract it");
    }
}

TEST(damage_after_the_first_patch_is_not_taken_for_stray_bytes)
{
    build_amd_container(&file, (struct amd_spec[]){jaguar, milan}, 2);
    size_t section = file.size - 5568 - 8;
    size_t second = file.size;
    build_amd_container(&file, &jaguar, 1);
    assert_damage_fails(file, section, section + 4);
    assert_cuts_fail(file, section + 1, section + 100);
    assert_damage_fails(file, second, second + 12);
    assert_cuts_fail(file, second + 1, second + 100);
}

TEST(an_old_patch_has_a_checksum)
{
    build_amd_patch(&file, shanghai);
    memset(file.data + 64, 0, file.size - 64);
    blob_set_u32(&file, 8, 0x00208000);
    blob_set_u32(&file, 12, 7);
    blob_set_u32(&file, 956, 7);
    assert_true(read_alone(file));
    assert_cuts_fail(file, 500, file.size);
    file.data[100] = 1;
    assert_rejected(file, "update-checksum", 0);
}

TEST(a_chipset_patch_is_passed_over)
{
    build_amd_container(&file, &jaguar, 1);
    blob_set_u32(&file, PATCH + 20, 0x1002);
    assert_false(read_alone(file));
    assert_says(fixture_finding(&fixture, "no-update"), "chipset");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(containers_concatenate_at_odd_offsets),
        FIXTURE_TEST(the_table_decides_before_zen),
        FIXTURE_TEST(the_revision_decides_from_zen_on),
        FIXTURE_TEST(a_minimum_differs_in_its_low_byte_only),
        FIXTURE_TEST(a_cut_or_damaged_container_is_an_error),
        FIXTURE_TEST(a_cut_or_damaged_bare_patch_is_an_error),
        FIXTURE_TEST(an_oversized_patch_blocks_no_other),
        FIXTURE_TEST(a_k8_revision_is_not_decoded_as_zen),
        FIXTURE_TEST(padding_around_containers_and_bare_patches_is_skipped),
        FIXTURE_TEST(text_around_containers_is_a_warning),
        FIXTURE_TEST(a_bare_patch_after_other_data_is_never_missed_silently),
        FIXTURE_TEST(damage_after_the_first_patch_is_not_taken_for_stray_bytes),
        FIXTURE_TEST(an_old_patch_has_a_checksum),
        FIXTURE_TEST(a_chipset_patch_is_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
