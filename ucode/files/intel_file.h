/* Intel's binary format: updates laid end to end (SDM volume 3, "Microcode Update"). */
#pragma once

#include "ucode/files/source.h"

enum likeness intel_file_likeness(struct bytes bytes);
/* Validates and adds every update. Stops at the first fault, which it reports. */
bool intel_file_read(const struct source *source);
bool intel_file_next_alias(const struct update *update, size_t *cursor,
                           struct update_target *target);
