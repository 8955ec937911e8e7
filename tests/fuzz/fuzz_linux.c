/* The input is the loader's memory, which starts with Linux's boot_params. */
#include "boot/linux/params.h"
#include "tests/fuzz/boot_info_check.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/boot_information.h"
#include "tests/support/no_hardware.h"
#include "tests/support/physical_memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    physical_memory_put(LOADER_BASE, data, size);
    clear_info();
    linux_parse(physical_memory_read, LOADER_BASE, &info);
    check_info();
    assert(physical_memory_largest_read() <= MIB);
    physical_memory_clear();
    return 0;
}

void fuzz_seeds(void)
{
    static struct table image;
    loader_linux(&image, "BOOT_IMAGE=/bzImage mode=serial");
    fuzz_seed(image.data, image.size);
}
