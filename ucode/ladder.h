/* `revision=each`: the newer revisions in the files, oldest first. Each is a rung. */
#pragma once

#include "ucode/files/catalog.h"

/* The digest has room for so many in one value. */
#define LADDER_LIMIT 16

struct ladder {
    uint32_t rungs[LADDER_LIMIT];
    size_t count, tried, climbed;
    bool is_on_rung;
    uint32_t rung, reached, longest_rung;
    uint64_t longest_ticks;
};

/* Logs `newer` for each such revision, from which a campaign can then start. */
void ladder_log_newer(const struct catalog *catalog);

/* Logs `ladder`, or an error if it is too long. A single revision leaves it empty. */
void ladder_build(struct ladder *ladder, const struct catalog *catalog, uint32_t start);

/* Moves to the next rung that every CPU may take, with a warning for each that is passed over. */
bool ladder_next(struct ladder *ladder, const struct catalog *catalog, bool force);

void ladder_note_climbed(struct ladder *ladder, uint64_t ticks);

/* Once: a line that stays on the screen, however many runs have to give way. */
void ladder_sum_up(struct ladder *ladder);
