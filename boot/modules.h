#pragma once

#include "boot/boot_info.h"
#include "ucode/files/catalog.h"

/* Validates every module into `catalog`, and logs whatever is wrong with them. */
void modules_read(const struct boot_info *info, struct catalog *catalog);
