/* Which update a CPU should get, and whether it may. */
#pragma once

#include "ucode/files/catalog.h"

struct ucode_cpu {
    enum vendor vendor;
    uint32_t signature;
    uint32_t platform; /* Intel's platform ID, 0 to 7; 0 where MSR 0x17 is absent */
    uint32_t running;
    uint64_t cache_per_core; /* last-level bytes; 0 if unknown */
};

struct choice_request {
    bool has_revision; /* otherwise the highest that fits */
    uint32_t revision;
    bool reload;
    bool force;
};

enum decision {
    DECISION_NO_MATCH,
    DECISION_REFUSED,
    DECISION_CURRENT,
    DECISION_RELOAD,
    DECISION_UPGRADE,
};

enum live {
    LIVE_UNKNOWN,
    LIVE_YES,
    LIVE_NO,
};

struct choice {
    enum decision decision;
    const struct update *update; /* NULL if nothing fits */
    enum live live;
    /* An error for NO_MATCH and REFUSED; warnings for errata, forced guards and `live`. */
    struct finding findings[6];
    size_t finding_count;
};

/* Whether the update is made for this CPU's signature and platform. */
bool update_fits(const struct update *update, const struct ucode_cpu *cpu);

void choose_update(const struct catalog *catalog, const struct ucode_cpu *cpu,
                   const struct choice_request *request, struct choice *choice);

/* Moves to the next higher revision that fits the CPU. False if there is none. */
bool choose_next_revision(const struct catalog *catalog, const struct ucode_cpu *cpu,
                          uint32_t *revision);

const char *choose_live_name(enum live live);

enum guard_action {
    GUARD_WARN,
    GUARD_REFUSE, /* unless forced */
};

/* A known reason not to load an update that fits. The table is in errata.c. */
struct guard {
    const char *name; /* also the finding's code */
    enum vendor vendor;
    enum guard_action action;
    /* It applies to this jump, in which 0 sets no condition on a revision, */
    struct jump {
        uint32_t signatures[2];
        uint32_t running_below, to, to_at_least;
    } jump;
    const char *reason;
    /* or where this says so, and why. */
    bool (*applies)(const struct ucode_cpu *cpu, const struct update *update, struct text *reason);
};

/* The next guard after `previous` (NULL to start) that applies, or NULL. Refusals come first. */
const struct guard *guard_next(const struct guard *previous, const struct ucode_cpu *cpu,
                               const struct update *update, struct text *reason);
