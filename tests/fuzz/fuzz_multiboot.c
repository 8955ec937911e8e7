/* The input is the loader's memory. It is read as each version of Multiboot. */
#include <assert.h>

#include "boot/multiboot/info.h"
#include "tests/fuzz/boot_info_check.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/boot_information.h"
#include "tests/support/no_hardware.h"
#include "tests/support/physical_memory.h"

static void parse(uint32_t magic)
{
    clear_info();
    multiboot_parse(physical_memory_read, magic, LOADER_BASE, &info);
    check_info();
    /* The RSDP is a copy inside the loader's information. */
    assert(!info.rsdp || !info.page_table_pool ||
           info.rsdp - info.page_table_pool >= PAGING_POOL_SIZE);
    for (size_t i = 0; info.rsdp && i < info.free_memory.count; i++)
        assert(!overlaps(info.free_memory.ranges[i], info.rsdp, 1));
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
