#include "ucode/files/update.h"

#include "ucode/files/amd_file.h"
#include "ucode/files/intel_file.h"

bool update_next_alias(const struct update *update, size_t *cursor, struct update_target *target)
{
    if (update->vendor == VENDOR_INTEL)
        return intel_file_next_alias(update, cursor, target);
    return amd_file_next_alias(update, cursor, target);
}

bool update_is_newer(enum vendor vendor, uint32_t revision, uint32_t running)
{
    if (vendor != VENDOR_INTEL)
        return revision > running;
    /* Negative revisions are pre-production and have no order: any may replace anything. */
    if ((int32_t)revision < 0)
        return revision != running;
    return (int32_t)revision > (int32_t)running;
}
