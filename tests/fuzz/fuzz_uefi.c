/* The input is read as ucodebench.conf, as load options, as a path and as a memory map. */
#include <assert.h>
#include <string.h>
#include <uchar.h>

#include "boot/uefi/options.h"
#include "boot/uefi/tables.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/no_hardware.h"

enum {
    DESCRIPTOR_WORDS = 6,
};

static struct boot_info info;

static void check_path(const char *path)
{
    uint16_t units[16];
    size_t count = unicode_to_utf16(path, units, COUNT_OF(units));
    assert(count < COUNT_OF(units) && !units[count] && count <= strlen(path));
}

static void check_free_memory(const struct memory_map *map)
{
    for (size_t i = 0; i < map->count; i++) {
        struct memory_range range = map->ranges[i];
        assert(range.start && range.start < range.end && range.end <= PAGING_LIMIT);
        for (size_t j = 0; j < i; j++)
            assert(map->ranges[j].end <= range.start || range.end <= map->ranges[j].start);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    info.options[0] = '\0';
    info.problem_code = NULL;
    info.free_memory.count = 0;

    uefi_options_add_file(&info, input);
    uefi_options_add_load_options(&info, input);
    assert(strlen(info.options) < sizeof(info.options));
    check_path(info.options);
    uefi_memory_take(input, DESCRIPTOR_WORDS * sizeof(uint64_t), &info);
    check_free_memory(&info.free_memory);
    return 0;
}

void fuzz_seeds(void)
{
    const char file[] = "\xEF\xBB\xBF# one\r\nucode=\"f\u00FCr #2\" # two\r\n";
    const char16_t wide_file[] = u"\xFEFFmode=lead\r\nucode=\u5FAE";
    const char16_t boot_entry[] = u"\x0001\0\x000Eub\0\x0404\x000A\\a\0\xFF7F\x0004mode=lead";
    const uint64_t map[][DESCRIPTOR_WORDS] = {{4, 0, 0, 0xA0, 0xF}, {7, MIB, 0, 0x1000, 0xF}};
    fuzz_seed(file, sizeof(file));
    fuzz_seed(wide_file, sizeof(wide_file));
    fuzz_seed(boot_entry, sizeof(boot_entry));
    fuzz_seed(map, sizeof(map));
}
