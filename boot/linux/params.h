/* The adapter for loaders of Linux: kexec, GRUB's `linux`, PXELINUX and `qemu -kernel`. */
#pragma once

#include "boot/boot_info.h"

/* `info` is zeroed but for its `image`. What goes wrong is left in its `problem`. */
void linux_parse(physical_reader read, uint64_t params_address, struct boot_info *info);
