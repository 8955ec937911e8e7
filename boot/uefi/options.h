/* The two places where the UEFI application finds options. */
#pragma once

#include "boot/boot_info.h"

#define UEFI_OPTIONS_FILE "ucodebench.conf"

/* UTF-8 or UTF-16, with any line ending; a word that starts with # begins a comment. */
void uefi_options_add_file(struct boot_info *info, struct bytes file);

/* Boot managers also pass binary data of their own this way, which is passed over. */
void uefi_options_add_load_options(struct boot_info *info, struct bytes load_options);
