/* The hooks behind which intel.c and amd.c keep their sequences. Each runs on the CPU concerned. */
#pragma once

#include "smp/topology.h"
#include "ucode/choose.h"
#include "ucode/features.h"

/* What one CPU is and runs. */
struct survey {
    struct ucode_cpu cpu;
    bool revision_faults;
    struct features features;

    /* Intel's newer controls; all zero where they are absent. */
    bool loads_locked;
    bool has_enumeration; /* MSRs 0x7B and 0x7C exist */
    bool uniform_unconfigured;
    bool scope_unknown; /* then `write_scope` is a core, which misses no CPU */
    bool can_stage;
    bool can_roll_back;
    enum topology_level write_scope; /* what one write updates */
};

struct vendor_ops {
    uint32_t load_msr; /* for messages */
    /* Parts of an AMD patch belong to the thread; Intel's threads share the whole update. */
    bool every_thread_writes;
    /* Fills in what only this vendor has. Outside the window; may be NULL. */
    void (*survey)(struct survey *survey);
    /* False on a #GP. */
    bool (*read_revision)(uint32_t *revision);
    /* `update` is the whole update, in pages of its own. False on a #GP. */
    bool (*write)(const void *update);
    /* What must follow a write. Gives the failure that the CPU itself reports, or NULL. */
    const char *(*after_write)(const struct bytes *update, const struct survey *survey);
};

extern const struct vendor_ops intel_ops, amd_ops;

static inline const struct vendor_ops *vendor_ops_for(enum vendor vendor)
{
    return vendor == VENDOR_AMD || vendor == VENDOR_HYGON ? &amd_ops : &intel_ops;
}

/* The calling CPU's platform ID; 0 if it has none. */
uint32_t intel_platform_id(void);

/* The word for the scope of one write, as Intel's enumeration has it. */
const char *intel_scope_name(enum topology_level scope);
