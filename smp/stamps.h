/* What each CPU measures in and around a rendezvous, and the figures that follow from it. */
#pragma once

#include "smp/cpus.h"

/* In order. smp/rendezvous.c has a diagram. */
enum phase {
    PHASE_GATHER,
    PHASE_WAIT,
    PHASE_FLUSH,
    PHASE_LOAD,
    PHASE_SIBLINGS,
    PHASE_RELEASE,
    PHASE_COUNT,
};

static const char *const phase_names[PHASE_COUNT] = {"gather", "wait",     "flush",
                                                     "load",   "siblings", "release"};

/* One CPU's, by its own TSC. They can be read at any time, even while that CPU is stuck. */
struct stamps {
    /* When each phase began, then when the last ended; 0 for one that was skipped. */
    CACHE_ALIGNED _Atomic uint64_t at[PHASE_COUNT + 1];

    /* These hold only once the rendezvous has returned. */
    uint64_t smis, aperf, mperf; /* how far each counter moved around the window */
    uint64_t stolen;             /* the longest gap that its guest saw */
    bool guest_failed;           /* its guest's work came out wrong */
};

/* `all` has an entry for each CPU. */
void stamps_clear(struct stamps *all);

/* On the CPU itself, just before the window and just after it. */
void stamps_start_counters(struct stamps *stamps, const struct cpu *self);
void stamps_stop_counters(struct stamps *stamps, const struct cpu *self);

/* The SMIs on the CPU that saw most. */
uint32_t stamps_smis(const struct stamps *all);

/* Of the CPUs while they were awake; all 0 if they cannot tell. */
struct core_clocks {
    uint64_t mean_hz, lowest_hz;
    const struct cpu *slowest;
};

struct core_clocks stamps_core_clocks(const struct stamps *all);

/* From the order to stop until that CPU's first stamp; 0 if it took none. */
uint64_t stamps_wake(const struct stamps *all, const struct cpu *cpu);

/* Once this is true, everything that the CPU did for the job can be read. */
static inline bool stamps_job_is_done(const struct stamps *stamps)
{
    return stamps->at[PHASE_RELEASE];
}

/* 0 unless the CPU both entered and left the phase. */
uint64_t stamps_duration(const struct stamps *stamps, enum phase phase);

struct phase_total {
    uint64_t span; /* from the first CPU entering to the last leaving */
    uint64_t sum;
    uint64_t max;
    const struct cpu *slowest; /* NULL if no CPU went through the phase */
};

struct phase_total stamps_total(const struct stamps *all, enum phase phase);
