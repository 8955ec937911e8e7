#include <stdio.h>
#include <string.h>

#include "boot/multiboot/info.h"
#include "kernel/cpu/paging.h"
#include "tests/support/boot_information.h"
#include "tests/support/no_hardware.h"
#include "tests/support/physical_memory.h"
#include "tests/support/unit.h"

static const struct {
    uint32_t magic;
    const char *name;
    void (*build)(struct table *image, const char *command_line);
} loaders[] = {
    {MULTIBOOT_1_MAGIC, "multiboot1", loader_multiboot_1},
    {MULTIBOOT_2_MAGIC, "multiboot2", loader_multiboot_2},
};

static struct table image;
static struct boot_info info;

static void parse(uint32_t magic)
{
    physical_memory_clear();
    physical_memory_put(LOADER_BASE, image.data, image.size);
    memset(&info, 0, sizeof(info));
    info.image = (struct memory_range){2 * MIB, 3 * MIB};
    multiboot_parse(physical_memory_read, magic, LOADER_BASE, &info);
}

static bool is_free(uint64_t address)
{
    for (size_t i = 0; i < info.free_memory.count; i++) {
        if (address >= info.free_memory.ranges[i].start && address < info.free_memory.ranges[i].end)
            return true;
    }
    return false;
}

static void check_problem(uint32_t magic, const char *code, const char *words)
{
    parse(magic);
    if (!strstr(info.problem, words))
        fail_msg("\"%s\" lacks \"%s\"", info.problem, words);
    assert_string_equal(info.problem_code, code);
}

static void kexec_is_known_by_its_name(void **state)
{
    (void)state;
    static const char *const names[] = {"kexec 2.0.25", "GRUB 2.06", "kex"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        loader_multiboot_1(&image, "");
        table_set(&image, 0, 4, BIT(6) | BIT(9));
        table_set(&image, 64, 4, LOADER_BASE + image.size);
        table_append(&image, names[i], strlen(names[i]) + 1);
        parse(MULTIBOOT_1_MAGIC);
        assert_int_equal(info.by_kexec, !i);

        loader_multiboot_2(&image, "");
        loader_tag(&image, 2, names[i], strlen(names[i]) + 1);
        parse(MULTIBOOT_2_MAGIC);
        assert_int_equal(info.by_kexec, !i);
    }
}

static void both_versions_give_options_and_modules(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(loaders); i++) {
        loaders[i].build(&image, "/ucodebench.bin  mode=serial\tthen=exit ");
        parse(loaders[i].magic);
        assert_null(info.problem_code);
        assert_string_equal(info.loader, loaders[i].name);
        assert_string_equal(info.options, "mode=serial then=exit");
        assert_int_equal(info.screen.kind, SCREEN_VGA_TEXT);

        assert_int_equal(info.module_count, 1);
        struct boot_module module = info.modules[0];
        assert_int_equal(module.address, LOADER_MODULE);
        assert_int_equal(module.size, LOADER_MODULE_SIZE);
        assert_int_equal(module.name_length, 10);
        assert_memory_equal(physical_memory_read(module.name_address, 10).data, "update.bin", 10);
    }
}

static void free_memory_holds_nothing_that_is_in_use(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(loaders); i++) {
        loaders[i].build(&image, "");
        parse(loaders[i].magic);
        assert_int_equal(info.page_table_pool, LOADER_MODULE - PAGING_POOL_SIZE);
        assert_true(is_free(0x8000) && is_free(MIB) && is_free(3 * MIB));
        assert_true(is_free(LOADER_HOLE - 1) && is_free(LOADER_HOLE + LOADER_HOLE_SIZE));

        const uint64_t used[] = {
            0x9F000,
            2 * MIB,
            LOADER_HOLE,
            LOADER_MODULE,
            LOADER_MODULE + 0x1FFF,
            info.page_table_pool,
            info.modules[0].name_address,
        };
        for (size_t j = 0; j < COUNT_OF(used); j++)
            assert_false(is_free(used[j]));
    }
}

static void a_long_line_is_refused_and_never_cut_in_silence(void **state)
{
    (void)state;
    static char line[10000];
    for (size_t i = 0; i < COUNT_OF(loaders); i++) {
        snprintf(line, sizeof(line), "then=exit width=%02100d", 1);
        loaders[i].build(&image, line);
        check_problem(loaders[i].magic, "option", "longer than");
        assert_string_equal(info.options, "then=exit");

        snprintf(line, sizeof(line), "then=exit%9000s", "mode=inspect");
        loaders[i].build(&image, line);
        check_problem(loaders[i].magic, "option", "longer than");
    }
}

static void version_1_reads_only_the_fields_that_its_flags_name(void **state)
{
    (void)state;
    loader_multiboot_1(&image, "mode=serial");
    table_set(&image, 0, 4, BIT(0) | BIT(12));
    table_set(&image, 4, 4, 636);
    table_set(&image, 8, 4, 15 * KIB);
    table_set(&image, 88, 8, 0xFD000000);
    table_set(&image, 108, 2, 0x0118);
    parse(MULTIBOOT_1_MAGIC);
    assert_null(info.problem_code);
    assert_string_equal(info.options, "");
    assert_int_equal(info.module_count, 0);
    assert_int_equal(info.page_table_pool, 16 * MIB - PAGING_POOL_SIZE);
    assert_true(is_free(636 * KIB - 1) && !is_free(636 * KIB));
    assert_int_equal(info.screen.address, 0xFD000000);
    assert_int_equal(info.screen.pixel_size, 3);
}

static void version_2_prefers_the_new_rsdp_and_assumes_no_vga_under_uefi(void **state)
{
    (void)state;
    loader_multiboot_2(&image, "");
    loader_tag(&image, 99, "unknown", 7);
    size_t rsdp = loader_tag(&image, 15, (uint8_t[36]){0}, 36);
    loader_tag(&image, 14, (uint8_t[20]){0}, 20);
    loader_tag(&image, 12, &(uint64_t){0x17F000000}, 8);
    parse(MULTIBOOT_2_MAGIC);
    assert_null(info.problem_code);
    assert_int_equal(info.rsdp, LOADER_BASE + rsdp);
    assert_int_equal(info.efi_system_table, 0x17F000000);
    assert_int_equal(info.screen.kind, SCREEN_NONE);

    loader_tag(&image, 8, (uint32_t[]){0, 0x40, 4096, 1024, 768, 0x0120}, 24);
    parse(MULTIBOOT_2_MAGIC);
    assert_int_equal(info.screen.kind, SCREEN_FRAMEBUFFER);
    assert_int_equal(info.screen.address, 0x4000000000);
    assert_int_equal(info.screen.pitch, 4096);
    assert_int_equal(info.screen.width, 1024);
    assert_int_equal(info.screen.height, 768);
}

static void damage_is_named(void **state)
{
    (void)state;
    loader_multiboot_1(&image, "");
    check_problem(0x1BADB002, "loader", "0x1badb002");
    table_set(&image, 20, 4, UINT32_MAX);
    check_problem(MULTIBOOT_1_MAGIC, "loader", "cannot be read");

    loader_multiboot_2(&image, "");
    loader_tag(&image, 3, (uint32_t[]){2, 1, 0}, 9);
    check_problem(MULTIBOOT_2_MAGIC, "loader", "ends before it starts");

    static const uint32_t tag_sizes[] = {0, 7, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(tag_sizes); i++) {
        loader_multiboot_2(&image, "");
        table_set(&image, 12, 4, tag_sizes[i]);
        check_problem(MULTIBOOT_2_MAGIC, "loader", "offset 8");
    }
}

static void one_module_past_the_limit_is_refused(void **state)
{
    (void)state;
    loader_multiboot_2(&image, "");
    for (uint32_t i = 1; i < BOOT_MODULE_LIMIT; i++)
        loader_tag(&image, 3, (uint32_t[]){8 * MIB + i, 8 * MIB + i + 1, 0}, 9);
    parse(MULTIBOOT_2_MAGIC);
    assert_null(info.problem_code);
    loader_tag(&image, 3, (uint32_t[]){9 * MIB, 10 * MIB, 0}, 9);
    check_problem(MULTIBOOT_2_MAGIC, "too-many-files", "4096");
}

static void under_uefi_boot_services_memory_is_left_alone(void **state)
{
    (void)state;
    /* The descriptors' size, then free memory and boot-services data, both write-back. */
    const uint64_t map[] = {40, 7, 8 * MIB, 0, 2048, 8, 4, 16 * MIB, 0, 2048, 8};
    loader_multiboot_2(&image, "");
    loader_tag(&image, 17, map, sizeof(map));
    parse(MULTIBOOT_2_MAGIC);
    assert_true(is_free(8 * MIB));
    assert_false(is_free(16 * MIB));
    assert_int_equal(info.page_table_pool, 16 * MIB - PAGING_POOL_SIZE);
}

static void version_1_under_uefi_finds_the_rsdp_in_acpi_memory(void **state)
{
    (void)state;
    static struct table rsdp;
    /* Reserved memory may be a device's, so it is not read. */
    for (uint32_t type = 2; type <= 4; type++) {
        loader_multiboot_1(&image, "");
        table_set(&image, 44, 4, 24);
        table_set(&image, 48, 4, LOADER_BASE + image.size);
        table_append(&image, (uint32_t[]){20, LOADER_HOLE, 0, 4 * PAGE_SIZE, 0, type}, 24);
        physical_memory_clear();
        physical_memory_put(LOADER_BASE, image.data, image.size);
        static uint8_t area[4 * PAGE_SIZE];
        for (size_t version = 0; version < 2; version++) {
            table_rsdp(&rsdp, 0x1000, version * 0x2000);
            memcpy(area + 3 * PAGE_SIZE + 20 * version, rsdp.data, rsdp.size);
        }
        physical_memory_put(LOADER_HOLE, area, sizeof(area));
        memset(&info, 0, sizeof(info));
        multiboot_parse(physical_memory_read, MULTIBOOT_1_MAGIC, LOADER_BASE, &info);
        assert_int_equal(info.rsdp, type == 2 ? 0 : LOADER_HOLE + 3 * PAGE_SIZE + 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_versions_give_options_and_modules),
        cmocka_unit_test(kexec_is_known_by_its_name),
        cmocka_unit_test(free_memory_holds_nothing_that_is_in_use),
        cmocka_unit_test(a_long_line_is_refused_and_never_cut_in_silence),
        cmocka_unit_test(version_1_reads_only_the_fields_that_its_flags_name),
        cmocka_unit_test(version_2_prefers_the_new_rsdp_and_assumes_no_vga_under_uefi),
        cmocka_unit_test(under_uefi_boot_services_memory_is_left_alone),
        cmocka_unit_test(version_1_under_uefi_finds_the_rsdp_in_acpi_memory),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(one_module_past_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
