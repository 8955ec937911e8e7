/* Pieces of a command line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct word {
    const char *text; /* NULL once word_split has taken the last piece */
    size_t length;
};

/* Takes the next word from `line`. Spaces between double quotes do not end one. */
bool word_next(const char **line, struct word *word);
/* Takes from `rest` the piece before the first `separator`, or all that is left. */
struct word word_split(struct word *rest, char separator);
struct word word_unquoted(struct word word);

bool word_is(struct word word, const char *text);
/* Removes `prefix` if the word starts with it. */
bool word_strip(struct word *word, const char *prefix);

/* False unless the whole word is a number that is at most `limit`. Base 16 allows 0x. */
bool word_number(struct word word, unsigned base, uint64_t limit, uint64_t *value);
