/* The Multiboot image's first C function. */
#include "boot/multiboot/info.h"

/* boot/long_mode.inc has mapped the first 4 GiB here too. kexec puts its information at 0. */
#define LOW_MEMORY_ALIAS (512 * GIB)

static struct bytes read_low_memory(uint64_t address, size_t size)
{
    if (address > 4 * GIB || size > 4 * GIB - address)
        return (struct bytes){0};
    return (struct bytes){(const uint8_t *)(LOW_MEMORY_ALIAS + address), size};
}

/* Called by boot/long_mode.inc. */
_Noreturn void loader_main(uint32_t magic, uint32_t address, uint64_t image_start,
                           uint64_t image_end)
{
    static struct boot_info info;
    info.image = (struct memory_range){image_start, image_end};
    multiboot_parse(read_low_memory, magic, address, &info);
    boot_main(&info);
}
