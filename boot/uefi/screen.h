#pragma once

#include <efi.h>

#include "kernel/drivers/screen.h"

/* The framebuffer of firmware's console, else any other, in the mode that it is in. */
struct screen_config efi_screen_find(EFI_BOOT_SERVICES *services);
