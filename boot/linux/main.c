/* The bzImage's first C function. */
#include "boot/linux/params.h"

/* What the loader passes is mapped: by itself in 64-bit mode, and below 4 GiB by entry.asm. */
static struct bytes read_mapped(uint64_t address, size_t size)
{
    return address ? (struct bytes){(const uint8_t *)address, size} : (struct bytes){0};
}

/* Called by boot/long_mode.inc. */
_Noreturn void loader_main(uint32_t unused, uint64_t params, uint64_t image_start,
                           uint64_t image_end)
{
    (void)unused;
    static struct boot_info info;
    info.image = (struct memory_range){image_start, image_end};
    linux_parse(read_mapped, params, &info);
    boot_main(&info);
}
