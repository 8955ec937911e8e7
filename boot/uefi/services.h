/* What the UEFI application gets from boot services: its files and the screen. */
#pragma once

#include <efi.h>

#include "boot/boot_info.h"
#include "kernel/drivers/screen.h"

struct efi_volume {
    EFI_BOOT_SERVICES *services;
    EFI_FILE *folder; /* the application's own; NULL if it did not come from a file system */
    struct boot_info *info;
    uint64_t bytes_read;
    const char *option; /* that names the files being read */
};

void efi_files_open(struct efi_volume *volume, const EFI_LOADED_IMAGE *image);

/* `data` is NULL if the application's folder has no such file, or after a failure. */
struct bytes efi_files_read_optional(struct efi_volume *volume, const char *name);

/* Adds a module for each file in the comma list, and for each file in and below its folders. */
void efi_files_add_modules(struct efi_volume *volume, const char *option, struct word paths);

/* Adds what a boot manager offers to Linux as its initrd, else the files of any `initrd=`. */
void efi_files_add_initrd(struct efi_volume *volume);

/* The framebuffer of firmware's console, else any other, in the mode that it is in. */
struct screen_config efi_screen_find(EFI_BOOT_SERVICES *services);
