/* The ring of cache lines that a guest works on, and what its checksum must come to. */
#include "kernel/guest/guest.h"
#include "kernel/guest/guest_layout.h"

static uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return *state >> 24;
}

/* Sattolo's shuffle, which always leaves a single cycle. */
void guest_link_ring(struct line *ring, size_t count, uint64_t seed)
{
    for (size_t i = 0; i < count; i++)
        ring[i] = (struct line){.next = &ring[i], .value = next_random(&seed)};
    for (size_t i = count - 1; i; i--) {
        struct line *other = &ring[next_random(&seed) % i];
        struct line *next = ring[i].next;
        ring[i].next = other->next;
        other->next = next;
    }
}

static uint64_t rotate(uint64_t value, unsigned bits)
{
    return value << bits | value >> (64 - bits);
}

const struct line *guest_expect_steps(const struct line *line, uint64_t steps, uint64_t checksum[3])
{
    for (; steps; steps--, line = line->next) {
        checksum[0] = rotate(checksum[0] + line->value, ROTATE_FIRST);
        checksum[1] = rotate(checksum[1] ^ checksum[0], ROTATE_SECOND);
        checksum[2] = rotate(checksum[2] + checksum[1], ROTATE_THIRD);
    }
    return line;
}
