/* The input is the loader's memory. It is read as each version of Multiboot. */
#include <assert.h>
#include <string.h>

#include "boot/multiboot/info.h"
#include "kernel/cpu/paging.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/boot_information.h"
#include "tests/support/no_hardware.h"
#include "tests/support/physical_memory.h"

static struct boot_info info;

static bool overlaps(struct memory_range range, uint64_t start, uint64_t size)
{
    return size && start < range.end && range.start < start + size;
}

static void check_unused(struct memory_range range)
{
    assert(range.start < range.end && (range.start | range.end) % PAGE_SIZE == 0);
    assert(!overlaps(range, info.image.start, info.image.end - info.image.start));
    for (size_t i = 0; i < info.module_count; i++) {
        assert(!overlaps(range, info.modules[i].address, info.modules[i].size));
        assert(!overlaps(range, info.modules[i].name_address, info.modules[i].name_length));
    }
    assert(!info.rsdp || !overlaps(range, info.rsdp, 1));
}

static void parse(uint32_t magic)
{
    memset(&info, 0, sizeof(info));
    info.image = (struct memory_range){2 * MIB, 3 * MIB};
    multiboot_parse(physical_memory_read, magic, LOADER_BASE, &info);
    assert(strnlen(info.options, sizeof(info.options)) < sizeof(info.options));
    assert(!info.problem_code == !info.problem[0]);

    uint64_t pool = info.page_table_pool;
    if (pool)
        check_unused((struct memory_range){pool, pool + PAGING_POOL_SIZE});
    for (size_t i = 0; i < info.free_memory.count; i++) {
        struct memory_range range = info.free_memory.ranges[i];
        check_unused(range);
        assert(!pool || !overlaps(range, pool, PAGING_POOL_SIZE));
        for (size_t j = 0; j < i; j++)
            assert(!overlaps(info.free_memory.ranges[j], range.start, range.end - range.start));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    physical_memory_put(LOADER_BASE, data, size);
    parse(MULTIBOOT_1_MAGIC);
    parse(MULTIBOOT_2_MAGIC);
    assert(physical_memory_largest_read() <= 4 * MIB);
    physical_memory_clear();
    return 0;
}

void fuzz_seeds(void)
{
    static struct table image;
    loader_multiboot_1(&image, "/ucodebench.bin mode=serial");
    fuzz_seed(image.data, image.size);

    loader_multiboot_2(&image, "mode=serial ucode=\"a b\"");
    static const uint32_t other_tags[] = {8, 12, 14, 15};
    for (size_t i = 0; i < COUNT_OF(other_tags); i++)
        loader_tag(&image, other_tags[i], (uint8_t[24]){[21] = 1}, 24);
    fuzz_seed(image.data, image.size);
}
