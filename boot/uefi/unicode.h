/* Between UEFI's UTF-16 and the kernel's UTF-8, within the basic plane as UEFI is. */
#pragma once

#include "kernel/lib/bytes.h"
#include "kernel/lib/text.h"

/* Stops at a NUL. */
void unicode_add_utf16(struct text *text, struct bytes units, bool big_endian);

/*
 * Gives the number of units before the NUL that ends them. A byte that is not UTF-8 is taken as
 * Latin-1, which suits what Western Windows editors call ANSI.
 */
size_t unicode_to_utf16(const char *text, uint16_t *units, size_t capacity);
