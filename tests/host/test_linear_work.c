/* Ten times the input must cost ten times the work, counted in basic blocks: see
 * tests/microcode.mk. */
#include "tests/support/catalog_checks.h"
#include "ucode/choose.h"

static size_t blocks_run;

void __sanitizer_cov_trace_pc(void) /* NOLINT(bugprone-reserved-identifier): GCC calls this */
{
    blocks_run++;
}

static void add_intel(struct blob *blob, uint32_t index)
{
    build_intel(blob, (struct intel_spec){0x50654, 1, index + 1, .aliases = {{0x50655, 1}}});
}

static void add_text(struct blob *blob, uint32_t index)
{
    struct blob binary = {0};
    add_intel(&binary, index);
    build_intel_text(blob, binary, "\n");
    blob_free(&binary);
}

static void add_container(struct blob *blob, uint32_t index)
{
    build_amd_container(blob, &(struct amd_spec){0x100f42, .revision = 0x1000000 + index}, 1);
}

static void add_container_among_text(struct blob *blob, uint32_t index)
{
    blob_pad(blob, 'x', 300);
    add_container(blob, index);
    blob_pad(blob, 0xff, 300);
}

static void add_archive(struct blob *blob, uint32_t index)
{
    struct blob binary = {0};
    add_intel(&binary, index);
    build_cpio_member(blob, "kernel/x86/microcode/GenuineIntel.bin", binary);
    build_cpio_trailer(blob);
    blob_add(blob, NULL, 512);
    blob_free(&binary);
}

static size_t work_for(void (*add)(struct blob *blob, uint32_t index), uint32_t count)
{
    blob_free(&file);
    for (uint32_t i = 0; i < count; i++)
        add(&file, i);
    blocks_run = 0;
    assert_true(read_alone(file));
    struct ucode_cpu cpu = {fixture.catalog.first->vendor,
                            .signature = fixture.catalog.first->signature};
    struct choice choice;
    choose_update(&fixture.catalog, &cpu, &(struct choice_request){0}, &choice);
    assert_ptr_equal(choice.update, fixture.catalog.last);
    assert_int_equal(fixture.allocated, count * sizeof(struct update));
    return blocks_run;
}

TEST(work_and_memory_grow_with_the_input)
{
    void (*const formats[])(struct blob *, uint32_t) = {add_intel, add_text, add_container,
                                                        add_container_among_text, add_archive};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t small = work_for(formats[i], 30);
        size_t large = work_for(formats[i], 300);
        assert_true(small > 0);
        assert_in_range(large, 8 * small, 10 * small + small / 10);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(work_and_memory_grow_with_the_input)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
