/* What CPUID says about the calling CPU. */
#pragma once

#include "kernel/cpu/hardware.h"
#include "kernel/lib/bytes.h"

enum vendor {
    VENDOR_OTHER,
    VENDOR_INTEL,
    VENDOR_AMD,
    VENDOR_HYGON,
};

struct processor {
    enum vendor vendor;
    char vendor_name[13];
    char brand[49];      /* trimmed; empty if the CPU has none */
    char hypervisor[13]; /* empty on bare metal; "unknown" if it gives no name */
    uint32_t signature;
};

void processor_identify(struct processor *processor);
enum vendor processor_vendor(void);

/* Zeros for a leaf past the maximum of its range, where Intel would answer with another leaf. */
struct cpuid processor_leaf(uint32_t leaf, uint32_t subleaf);

/* The low byte of the APIC ID at reset: enough to name a CPU whose APIC is not started yet. */
uint32_t processor_initial_apic_id(void);

static inline unsigned processor_family(uint32_t signature)
{
    unsigned family = bit_field(signature, 11, 8);
    return family == 0xF ? family + bit_field(signature, 27, 20) : family;
}

static inline unsigned processor_model(uint32_t signature)
{
    unsigned model = bit_field(signature, 7, 4);
    return processor_family(signature) >= 6 ? bit_field(signature, 19, 16) << 4 | model : model;
}

/* The TSC rate that CPUID claims. It is never taken on trust while a timer can check it. */
struct tsc_claim {
    uint64_t hz;        /* 0 if there is no claim */
    const char *source; /* "hypervisor", "cpuid-15", "cpuid-16" or "none" */
    bool nominal;       /* a marketing figure, not the crystal's */
};
struct tsc_claim processor_tsc_claim(void);

struct cache_sizes {
    uint64_t last_level;   /* the whole last-level cache that this CPU uses; 0 if unknown */
    uint64_t thread_share; /* this thread's share of every data cache; 0 if unknown */
};
struct cache_sizes processor_cache_sizes(void);

/* Undoes firmware settings that would mislead us. On each CPU, before it reads CPUID for good. */
void processor_apply_quirks(void);
