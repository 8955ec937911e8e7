/* The digest: as much of the log as a QR code holds, as a log of its own. See docs/log.md. */
#pragma once

#include "kernel/lib/text.h"

/* Offers a record's type and keys, without `boot`, which is `mark`. The last one is `end`. */
void digest_add(struct word record, uint32_t mark);

/*
 * Writes the digest to `text`, giving up the least important records until it fits. False if not
 * even those fit that say what the machine is.
 */
bool digest_write(struct text *text);

/* If records were given up, adds `heading` and " type=count" for each type. */
void digest_list_omitted(struct text *text, const char *heading);

/* The same for what decides the answer, such as " slower=2", counted over the whole log. */
void digest_list_totals(struct text *text, const char *heading);
