/* `revision=each`: the newer revisions in the files, oldest first. Each is a rung. */
#pragma once

#include "ucode/files/catalog.h"

/* The digest has room for so many in one value. */
#define LADDER_LIMIT 16

struct ladder {
    uint32_t rungs[LADDER_LIMIT];
    size_t count, tried, climbed;
    uint32_t reached, longest_rung;
    uint64_t longest_ticks;
};

/* Logs `ladder`, or an error if it is too long. One revision makes no ladder, and leaves it empty.
 */
void ladder_build(struct ladder *ladder, const struct catalog *catalog, uint32_t start);

/* The next rung that every CPU may take as it stands. A warning names each that is passed over. */
bool ladder_next(struct ladder *ladder, const struct catalog *catalog, bool force,
                 uint32_t *revision);

void ladder_note_climbed(struct ladder *ladder, uint32_t revision, uint64_t ticks);

/* Once: a line that stays on the screen, however many runs have to give way. */
void ladder_sum_up(struct ladder *ladder);
