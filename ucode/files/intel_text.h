/* Intel's microcode.dat: the binary format as 0x-prefixed dwords between commas and comments. */
#pragma once

#include "ucode/files/source.h"

enum likeness intel_text_likeness(struct bytes bytes);
/* Overwrites the source's bytes with what they spell, and reads that. */
bool intel_text_read(const struct source *source);
