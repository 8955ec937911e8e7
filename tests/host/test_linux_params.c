/* The reader of Linux's boot_params. */
#include <string.h>

#include "boot/linux/params.h"
#include "tests/support/boot_information.h"
#include "tests/support/no_hardware.h"
#include "tests/support/physical_memory.h"
#include "tests/support/unit.h"

static struct table image;
static struct boot_info info;

static void parse(void)
{
    physical_memory_clear();
    physical_memory_put(LOADER_BASE, image.data, image.size);
    memset(&info, 0, sizeof(info));
    info.image = (struct memory_range){16 * MIB, 17 * MIB};
    linux_parse(physical_memory_read, LOADER_BASE, &info);
}

static bool is_free(uint64_t address)
{
    for (size_t i = 0; i < info.free_memory.count; i++) {
        if (address >= info.free_memory.ranges[i].start && address < info.free_memory.ranges[i].end)
            return true;
    }
    return false;
}

static void what_kexec_passes_under_uefi(void **state)
{
    (void)state;
    loader_linux(&image, "typo mode=lead");
    parse();
    assert_null(info.problem_code);
    /* No path comes first here, so no word may be dropped. */
    assert_string_equal(info.options, "typo mode=lead");
    assert_int_equal(info.module_count, 1);
    assert_int_equal(info.modules[0].address, 4 * GIB + 0x1000);
    assert_int_equal(info.modules[0].size, 5000);
    assert_int_equal(info.rsdp, 0x7FB7E014);
    assert_int_equal(info.efi_system_table, 0x7F9EC018);
    assert_int_equal(info.efi_configuration_table, 0x7F9EBC98);
    assert_int_equal(info.smbios, 0x7F922000);
    assert_int_equal(info.screen.kind, SCREEN_NONE);

    assert_true(is_free(MIB) && is_free(65 * MIB) && is_free(4 * GIB) && is_free(5 * GIB - 1));
    assert_false(is_free(16 * MIB) || is_free(64 * MIB) || is_free(4 * GIB + 0x2000));
    assert_false(is_free(info.page_table_pool));
    assert_in_range(info.page_table_pool, MIB, 128 * MIB);
}

static void kexec_is_told_from_other_loaders(void **state)
{
    (void)state;
    for (unsigned type = 0; type <= UINT8_MAX; type++) {
        loader_linux(&image, "");
        table_set(&image, 0x210, 1, type);
        parse();
        assert_int_equal(info.by_kexec, type >= 0xD0 && type <= 0xDF);
    }
}

static void a_framebuffer_above_4_gib(void **state)
{
    (void)state;
    loader_linux(&image, "");
    static const uint32_t fields[][3] = {{0x0F, 1, 0x70}, {0x12, 2, 1024},       {0x14, 2, 768},
                                         {0x16, 2, 32},   {0x18, 4, 0x80000000}, {0x24, 2, 4096},
                                         {0x3A, 4, 0x38}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        table_set(&image, fields[i][0], fields[i][1], fields[i][2]);
    parse();
    assert_int_equal(info.screen.address, 0x80000000);

    table_set(&image, 0x36, 4, 2);
    parse();
    assert_int_equal(info.screen.kind, SCREEN_FRAMEBUFFER);
    assert_int_equal(info.screen.address, 0x3880000000);
    assert_true(info.screen.width == 1024 && info.screen.height == 768);
    assert_true(info.screen.pitch == 4096 && info.screen.pixel_size == 4);
}

static void a_bios_has_vga_text(void **state)
{
    (void)state;
    loader_linux(&image, "");
    table_set(&image, 0x1C0, 4, 0);
    parse();
    assert_int_equal(info.screen.kind, SCREEN_VGA_TEXT);
    assert_int_equal(info.efi_system_table | info.smbios, 0);
}

static void a_failed_hand_over_keeps_its_options(void **state)
{
    (void)state;
    loader_linux(&image, "then=reboot");
    table_set(&image, 0x202, 4, 0);
    parse();
    assert_string_equal(info.problem_code, "loader");
    assert_string_equal(info.options, "then=reboot");
}

static void a_list_that_loops_ends(void **state)
{
    (void)state;
    loader_linux(&image, "");
    table_set(&image, 4096, 8, LOADER_BASE + 4096);
    parse();
    assert_true(is_free(4 * GIB));
    assert_int_equal(info.efi_configuration_table, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_kexec_passes_under_uefi),
        cmocka_unit_test(kexec_is_told_from_other_loaders),
        cmocka_unit_test(a_framebuffer_above_4_gib),
        cmocka_unit_test(a_bios_has_vga_text),
        cmocka_unit_test(a_failed_hand_over_keeps_its_options),
        cmocka_unit_test(a_list_that_loops_ends),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    physical_memory_clear();
    return failed;
}
