/* `revision=each`: the newer revisions in the files, oldest first. Each is a rung. */
#pragma once

#include "ucode/files/catalog.h"

/* So that the screen and the QR code can hold the answer for every rung. */
#define LADDER_LIMIT 16

struct ladder {
    uint32_t rungs[LADDER_LIMIT];
    size_t count, tried;
};

/* Logs `ladder`, or an error if it is too long. One revision makes no ladder, and leaves it empty.
 */
void ladder_build(struct ladder *ladder, const struct catalog *catalog, uint32_t start);

/* The next rung that every CPU may take as it stands. A warning names each that is passed over. */
bool ladder_next(struct ladder *ladder, const struct catalog *catalog, bool force,
                 uint32_t *revision);
