/*
 * A minimal guest on one thread, by VMX or by SVM. It shares the host's page tables and has no
 * stack or IDT, so every event is an exit. Its work is made of steps: each follows a pointer round
 * a ring of cache lines, adds to a checksum and dirties the line.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "kernel/guest/vmx_support.h"
#include "kernel/memory.h"

enum {
    /* In the highest priority class, since all others are held back while the guest is open. */
    GUEST_KICK_VECTOR = 0xF1,
    GUEST_PAGES = 5,
};

/* One cache line. */
struct line {
    _Alignas(64) struct line *next;
    uint64_t value;
    uint64_t scratch; /* written and never read, so that a flush has dirty lines to write back */
};

/* ring.c: links the lines into one ring, in an order that no prefetcher follows. */
void guest_link_ring(struct line *ring, size_t count, uint64_t seed);
/* The guest's sums over so many steps, done in C to check it. Gives the line that comes next. */
const struct line *guest_expect_steps(const struct line *line, uint64_t steps,
                                      uint64_t checksum[3]);

struct guest_registers {
    uint64_t answer;            /* RAX */
    uint64_t steps_left;        /* RCX */
    uint64_t port;              /* RDX */
    const struct line *line;    /* RSI */
    _Atomic uint64_t *progress; /* RDI: where `steps_done` is stored after every step */
    uint64_t checksum[3];       /* R8 to R10 */
    uint64_t steps_done;        /* R11 */
};

/* All that changes as a guest runs, so that work can move from one thread to the other. */
struct guest_state {
    struct guest_registers registers;
    uint64_t instruction, flags;
    uint32_t timer; /* what is left on the preemption timer, if there is one */
};

/* Does a slice of steps, reads a port, and takes the answer as the length of its next slice. */
struct guest_state guest_working(const struct line *ring, _Atomic uint64_t *progress,
                                 uint32_t first_slice);

/* Halts, which gives the whole core to the other thread. */
struct guest_state guest_idle(void);

/* What a tenant shares with its host. */
struct guest_clock {
    _Atomic uint64_t progress;
    uint64_t last_tsc;
    uint64_t longest_gap;
    uint64_t batches_left;
};

/* Reads the TSC after each batch of steps, and reads a port only once no batches are left. */
struct guest_state guest_tenant(const struct line *ring, struct guest_clock *clock);

enum guest_exit {
    GUEST_READ, /* to be answered in `registers.answer` */
    GUEST_TIMER,
    GUEST_KICKED,
    GUEST_INTERRUPTED, /* by anything else; like a kick, it has been acknowledged */
};

/* The calling CPU's APIC, which belongs to a higher layer. */
struct guest_apic {
    bool (*is_in_service)(unsigned vector);
    void (*acknowledge)(void);
};

/* Set the first two members, and zero the rest. */
struct guest {
    uint8_t (*pages)[PAGE_SIZE]; /* GUEST_PAGES of them */
    const struct guest_apic *apic;

    const struct guest_ops *ops;
    struct vmx_support support; /* under SVM, only `has_vpid` is set, for its ASID */
    uint64_t earlier_cr4;
    bool is_launched;
    atomic_bool is_open;
};

/* What vmx.c and svm.c implement. Host tests link fakes in their place. */
struct guest_ops {
    const char *(*open)(struct guest *guest);
    void (*close)(struct guest *guest);
    enum guest_exit (*enter)(struct guest *guest, struct guest_state *state);
};

extern const struct guest_ops vmx_ops, svm_ops;

/* Turns VMX or SVM on for the calling thread. Gives why it cannot, or NULL. */
const char *guest_open(struct guest *guest);
/* Does nothing unless it is open. */
void guest_close(struct guest *guest);

/* Runs until the next exit. A failed entry, or an exit of any other kind, aborts the boot. */
static inline enum guest_exit guest_enter(struct guest *guest, struct guest_state *state)
{
    return guest->ops->enter(guest, state);
}
