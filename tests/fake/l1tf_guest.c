/* The fake machine's side of l1tf/guest.h. It has no VMX; the real guest is tested in Bochs. */
#include <stdlib.h>

#include "l1tf/guest.h"

const char *guest_open(struct guest *guest)
{
    (void)guest;
    return "the fake machine runs no guest";
}

void guest_close(struct guest *guest)
{
    (void)guest;
}

struct guest_state guest_working(const struct line *ring, _Atomic uint64_t *progress,
                                 uint32_t first_slice)
{
    (void)ring;
    (void)progress;
    (void)first_slice;
    abort();
}

struct guest_state guest_idle(void)
{
    abort();
}

enum guest_exit guest_enter(struct guest *guest, struct guest_state *state)
{
    (void)guest;
    (void)state;
    abort();
}
