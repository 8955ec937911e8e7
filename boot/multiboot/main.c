/* The Multiboot image's first C function. */
#include "boot/multiboot/info.h"

/* multiboot_entry.asm has mapped the first 4 GiB. */
static struct bytes read_low_memory(uint64_t address, size_t size)
{
    if (!address || address > 4 * GIB || size > 4 * GIB - address)
        return (struct bytes){0};
    return (struct bytes){(const uint8_t *)address, size};
}

/* Called by multiboot_entry.asm. */
_Noreturn void multiboot_main(uint32_t magic, uint32_t address, uint64_t image_start,
                              uint64_t image_end)
{
    static struct boot_info info;
    info.image = (struct memory_range){image_start, image_end};
    multiboot_parse(read_low_memory, magic, address, &info);
    boot_main(&info);
}
