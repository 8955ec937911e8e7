/* AMD's containers, as Linux's microcode/amd.c and Xen's read them, and patches without one. */
#pragma once

#include "ucode/files/source.h"

enum likeness amd_file_container_likeness(struct bytes bytes);
enum likeness amd_file_patch_likeness(struct bytes bytes);

/* Each validates and adds its patches, and stops at the first fault, which it reports. */
bool amd_file_read_containers(const struct source *source);
bool amd_file_read_patch(const struct source *source);

bool amd_file_next_alias(const struct update *update, size_t *cursor, struct update_target *target);
