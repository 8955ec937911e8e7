#include "costs/l1tf/adaptive.h"

#include "kernel/lib/bytes.h"

/* A window ends at whichever comes first, so that a storm and a lull are both seen soon. */
enum {
    WINDOW_EXITS = 32,
    WINDOWS_PER_SECOND = 1000,
};

bool adaptive_observe(struct adaptive *adaptive, uint64_t exits, uint64_t steps)
{
    uint64_t new_exits = exits - adaptive->window_exits;
    uint64_t new_steps = steps - adaptive->window_steps;
    if (new_exits < WINDOW_EXITS && new_steps * WINDOWS_PER_SECOND < adaptive->steps_per_second)
        return adaptive->smt_off;
    adaptive->window_exits = exits;
    adaptive->window_steps = steps;

    uint64_t rate = new_exits * adaptive->steps_per_second / larger(new_steps, 1);
    if (!adaptive->smt_off && rate > adaptive->threshold) {
        adaptive->smt_off = true;
        adaptive->to_smt_off++;
    } else if (adaptive->smt_off && rate < adaptive->threshold / 2) {
        adaptive->smt_off = false;
        adaptive->to_gang++;
    }
    return adaptive->smt_off;
}
