/* Physical memory for the table parsers. Each read is a copy, so that ASan sees an overrun. */
#pragma once

#include "kernel/lib/bytes.h"

/* Leaves nothing mapped, and ends the life of every range that was read. */
void physical_memory_clear(void);

/* Maps a copy of the bytes, or zeros if `data` is NULL. Later calls lie on top of earlier ones. */
void physical_memory_put(uint64_t address, const void *data, size_t size);

/* A physical_reader. The range must lie inside one that was put. */
struct bytes physical_memory_read(uint64_t address, size_t size);

/* The most that one read has asked for since the memory was cleared. */
size_t physical_memory_largest_read(void);
