/* The UEFI application's options, and conversion of its UTF-16 text. */
#pragma once

#include "boot/boot_info.h"
#include "kernel/lib/bytes.h"
#include "kernel/lib/text.h"

#define UEFI_OPTIONS_FILE "ucodebench.conf"

/* UTF-8 or UTF-16, with any line ending; a word that starts with # begins a comment. */
void uefi_options_add_file(struct boot_info *info, struct bytes file);

/* Boot managers also pass binary data of their own this way, which is passed over. */
void uefi_options_add_load_options(struct boot_info *info, struct bytes load_options);

/* Stops at a NUL. */
void unicode_add_utf16(struct text *text, struct bytes units, bool big_endian);

/*
 * Gives the number of units before the NUL that ends them. A byte that is not UTF-8 is taken as
 * Latin-1, which suits what Western Windows editors call ANSI.
 */
size_t unicode_to_utf16(const char *text, uint16_t *units, size_t capacity);
