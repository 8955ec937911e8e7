/*
 * The VMX guest on one thread. It does a slice of steps, reads a port, and takes the answer as the
 * length of its next slice. Host tests link a fake in place of vmx.c.
 */
#pragma once

#include "kernel/guest/vmx.h"

enum {
    /* In the highest priority class, since all others are held back while the guest is open. */
    GUEST_KICK_VECTOR = 0xF1,
};

/* One cache line. The guest's lines form a ring, in an order that no prefetcher follows. */
struct line {
    _Alignas(64) struct line *next;
    uint64_t value;
    uint64_t scratch; /* written and never read, so that a flush has dirty lines to write back */
};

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

struct guest {
    void *pages;                    /* GUEST_PAGES of them, from the caller */
    void (*end_of_interrupt)(void); /* also from the caller, which owns the APIC */
    struct vmx_support support;
    uint64_t earlier_cr4;
    bool is_launched;
    _Atomic bool is_open;
};

enum {
    GUEST_PAGES = 2,
};

enum guest_exit {
    GUEST_READ, /* to be answered in `registers.answer` */
    GUEST_TIMER,
    GUEST_KICKED,
    GUEST_INTERRUPTED, /* by anything else; like a kick, it has been acknowledged */
};

/* Puts the calling thread into VMX operation, with `support` filled in. Gives why not, or NULL. */
const char *guest_open(struct guest *guest);
/* Does nothing unless it is open. */
void guest_close(struct guest *guest);

struct guest_state guest_working(const struct line *ring, _Atomic uint64_t *progress,
                                 uint32_t first_slice);
/* Halts, which gives the whole core to the other thread. */
struct guest_state guest_idle(void);

/* Runs until the next exit. A failed entry, or an exit of any other kind, ends the boot. */
enum guest_exit guest_enter(struct guest *guest, struct guest_state *state);
