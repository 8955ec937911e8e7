/* Each vendor's way to read the revision and to load an update, on the calling CPU. */
#pragma once

#include "kernel/cpu/processor.h"
#include "kernel/lib/bytes.h"

struct revision {
    uint32_t number;
    bool is_valid; /* false after a #GP */
};

struct sequence {
    uint32_t load_msr;
    /* Parts of an AMD patch belong to the thread; Intel's threads share the whole update. */
    bool every_thread;
    struct revision (*read_revision)(void);
    /* What must follow a write, given the update as loaded. May be NULL. */
    void (*after_write)(struct bytes update, uint32_t signature);
};

const struct sequence *sequence_for(enum vendor vendor);
