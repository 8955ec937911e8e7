/* The guards: errata and signing rules that make an update unsafe for a CPU that it fits. */
#include "ucode/choose.h"

#define BROADWELL_SERVER 0x406f1
#define BROADWELL_FIXED 0x0b000021
#define BROADWELL_SAFE_CACHE 2621440
#define GRANITE_RAPIDS 0xa06d1
#define GRANITE_RAPIDS_PLATFORMS 0x95
#define GRANITE_RAPIDS_HOP_FIRST 0x01000380
#define GRANITE_RAPIDS_HOP_LAST 0x010003f3
#define GRANITE_RAPIDS_BRIDGE 0x01000405

/* Family 0x10, from Linux's microcode/core.c. */
static const uint32_t final_revisions[] = {0x01000098, 0x0100009f, 0x010000af};

/* The last revision signed the old way (CVE-2024-36347), from Linux's microcode/amd.c. */
static const uint32_t signature_cutoffs[] = {
    0x08001277, 0x0800820f, 0x0830107c, 0x0860010e, 0x08608108, 0x08701034, 0x08a0000a,
    0x0a00107a, 0x0a0011da, 0x0a001243, 0x0a00820e, 0x0a101153, 0x0a10124e, 0x0a108109,
    0x0a20102f, 0x0a201212, 0x0a404109, 0x0a500013, 0x0a60120a, 0x0a704109, 0x0a705208,
    0x0a708009, 0x0a70c009, 0x0aa00116, 0x0aa00218, 0x0b002146, 0x0b008111, 0x0b101046,
    0x0b204031, 0x0b404031, 0x0b404101, 0x0b600031, 0x0b608031, 0x0b700031,
};

/* Intel's first updates for Spectre, from spectre_bad_microcodes in Linux's cpu/intel.c. */
static const struct {
    uint32_t signature, revision;
} withdrawn_updates[] = {
    {0x206d6, 0x61b},     {0x206d7, 0x712}, {0x306c3, 0x23},      {0x306d4, 0x28},
    {0x306e4, 0x42a},     {0x306f2, 0x3b},  {0x306f4, 0x10},      {0x40651, 0x21},
    {0x40661, 0x18},      {0x40671, 0x1b},  {0x406f1, 0xb000025}, {0x50653, 0x100013e},
    {0x50654, 0x200003c}, {0x50662, 0x14},  {0x50663, 0x7000011}, {0x806e9, 0x80},
    {0x806ea, 0x80},      {0x906e9, 0x80},  {0x906ea, 0x80},      {0x906eb, 0x80},
};

/* Linux's microcode/intel.c. A cache of unknown size counts as large. */
static bool bdx90(const struct ucode_cpu *cpu, const struct update *update, struct text *reason)
{
    (void)update;
    if (cpu->signature != BROADWELL_SERVER || cpu->running >= BROADWELL_FIXED ||
        (cpu->cache_per_core && cpu->cache_per_core <= BROADWELL_SAFE_CACHE))
        return false;
    text_add(reason,
             "erratum BDX90 (BDF90): a load can hang a Broadwell server that runs a revision below "
             "0x%x and has over 2.5 MiB of last-level cache per core%s; update the firmware",
             BROADWELL_FIXED, cpu->cache_per_core ? "" : " (the size is unknown here)");
    return true;
}

/* Linux's microcode/intel.c. The first hop is from a patch to Xen's microcode_safe_to_load. */
static bool gnr98(const struct ucode_cpu *cpu, const struct update *update, struct text *reason)
{
    if (cpu->signature != GRANITE_RAPIDS || !(GRANITE_RAPIDS_PLATFORMS & BIT(cpu->platform)))
        return false;
    if (cpu->running < GRANITE_RAPIDS_HOP_FIRST && update->revision >= GRANITE_RAPIDS_BRIDGE) {
        text_add(reason,
                 "erratum GNR98: this jump can hang Granite Rapids; first load a revision from "
                 "0x%x to 0x%x, then 0x%x, then any later one",
                 GRANITE_RAPIDS_HOP_FIRST, GRANITE_RAPIDS_HOP_LAST, GRANITE_RAPIDS_BRIDGE);
        return true;
    }
    if (cpu->running >= GRANITE_RAPIDS_BRIDGE || update->revision <= GRANITE_RAPIDS_BRIDGE)
        return false;
    text_add(reason,
             "erratum GNR98: going from below 0x%x to above it raises a machine check on Granite "
             "Rapids; reach that revision first",
             GRANITE_RAPIDS_BRIDGE);
    return true;
}

static bool irregular_size(const struct ucode_cpu *cpu, const struct update *update,
                           struct text *reason)
{
    (void)cpu;
    if (update->irregular_size)
        text_add(reason, "its size, %zu, is not a multiple of 1024", update->bytes.size);
    return update->irregular_size;
}

static bool amd_final(const struct ucode_cpu *cpu, const struct update *update, struct text *reason)
{
    (void)update;
    for (size_t i = 0; i < COUNT_OF(final_revisions); i++) {
        if (processor_family(cpu->signature) == 0x10 && cpu->running == final_revisions[i]) {
            text_add(reason, "0x%x is a final revision, and replacing it can hang the machine",
                     cpu->running);
            return true;
        }
    }
    return false;
}

static bool amd_cutoff(const struct ucode_cpu *cpu, const struct update *update,
                       struct text *reason)
{
    /* The row is found by signature, since a CPU that firmware left unpatched runs revision 0. */
    uint32_t prefix = bit_field(cpu->signature, 27, 16) << 12 | bit_field(cpu->signature, 7, 0);
    for (size_t i = 0; i < COUNT_OF(signature_cutoffs); i++) {
        uint32_t cutoff = signature_cutoffs[i];
        if (cutoff >> 8 == prefix && (cpu->running <= cutoff) != (update->revision <= cutoff)) {
            text_add(reason,
                     "it lies across AMD's signature cut-off 0x%x (EntrySign, CVE-2024-36347); "
                     "the firmware must be updated first",
                     cutoff);
            return true;
        }
    }
    return false;
}

static bool amd_minimum(const struct ucode_cpu *cpu, const struct update *update,
                        struct text *reason)
{
    if (cpu->running >= update->minimum)
        return false;
    text_add(reason, "it needs 0x%x as its minimum revision; the firmware must be updated first",
             update->minimum);
    return true;
}

static bool withdrawn(const struct ucode_cpu *cpu, const struct update *update, struct text *reason)
{
    for (size_t i = 0; i < COUNT_OF(withdrawn_updates); i++) {
        if (withdrawn_updates[i].signature == cpu->signature &&
            withdrawn_updates[i].revision == update->revision) {
            text_add(reason, "Intel withdrew this early Spectre update in January 2018, after "
                             "unexpected reboots; Linux turns its speculation controls off");
            return true;
        }
    }
    return false;
}

/* "Report" numbers are those of the tracker of Intel's microcode files. */
static const struct guard guards[] = {
    {"erratum-bdx90", VENDOR_INTEL, GUARD_REFUSE, .applies = bdx90},
    {"erratum-gnr98", VENDOR_INTEL, GUARD_REFUSE, .applies = gnr98},
    /* Reports 31 and 36. */
    {"erratum-skylake-client", VENDOR_INTEL, GUARD_REFUSE,
     .jump = {{0x406e3, 0x506e3}, .running_below = 0x80, .to_at_least = 0xd8},
     .reason = "Skylake client erratum: hangs are reported when 0xd8 or later is loaded over a "
               "revision below 0x80; update the firmware"},
    /* Report 113, which Intel confirmed. It failed from 0x3000362; no start between was tried. */
    {"erratum-sierra-forest", VENDOR_INTEL, GUARD_REFUSE,
     .jump = {{0xa06f3}, .running_below = 0x3000392, .to = 0x30003a3},
     .reason = "Sierra Forest erratum: this revision hangs or crashes servers that run one below "
               "0x3000392; load 0x30003b2 or later instead, or update the firmware"},
    {"irregular-size", VENDOR_INTEL, GUARD_REFUSE, .applies = irregular_size},
    {"amd-final-revision", VENDOR_AMD, GUARD_REFUSE, .applies = amd_final},
    {"amd-signature-cutoff", VENDOR_AMD, GUARD_REFUSE, .applies = amd_cutoff},
    {"amd-minimum-revision", VENDOR_AMD, GUARD_REFUSE, .applies = amd_minimum},
    /* Report 21. */
    {"erratum-skylake-reboot", VENDOR_INTEL, GUARD_WARN, .jump = {{0x50654}, .to = 0x2000065},
     .reason = "Skylake-SP/X erratum: this revision is reported to hang the next warm reboot; "
               "cycle the power instead"},
    /* Report 55. It names one tablet that ran 0x830; nothing says that other starts are safer. */
    {"erratum-bay-trail", VENDOR_INTEL, GUARD_WARN, .jump = {{0x30678}, .to = 0x838},
     .reason = "Bay Trail erratum: loading this revision over 0x830 is reported to have hung a "
               "tablet and corrupted its firmware settings"},
    /* Report 112. It does not say which firmware is new enough. */
    {"erratum-meteor-lake", VENDOR_INTEL, GUARD_WARN, .jump = {{0xa06a4}, .to = 0x2a},
     .reason = "Meteor Lake erratum: this revision is reported to reset machines with older "
               "firmware at once, and Intel's release 20260812 withdrew it"},
    /* Reports 84 and 87, which Intel confirmed. */
    {"erratum-raptor-lake", VENDOR_INTEL, GUARD_WARN, .jump = {{0xb0671}, .running_below = 0x12b},
     .reason = "Raptor Lake's voltage fix works only if firmware loads 0x12b or later, whatever "
               "revision the CPU shows after this load; update the firmware"},
    {"withdrawn", VENDOR_INTEL, GUARD_WARN, .applies = withdrawn},
};

static bool is_jump(const struct jump *jump, const struct ucode_cpu *cpu, uint32_t revision)
{
    bool is_named = cpu->signature == jump->signatures[0] || cpu->signature == jump->signatures[1];
    return cpu->signature && is_named &&
           (!jump->running_below || cpu->running < jump->running_below) &&
           (!jump->to || revision == jump->to) && revision >= jump->to_at_least;
}

const struct guard *guard_next(const struct guard *previous, const struct ucode_cpu *cpu,
                               const struct update *update, struct text *reason)
{
    for (const struct guard *guard = previous ? previous + 1 : guards;
         guard < guards + COUNT_OF(guards); guard++) {
        *reason = text_in(reason->data, reason->capacity);
        if (guard->vendor != cpu->vendor)
            continue;
        if (guard->applies && guard->applies(cpu, update, reason))
            return guard;
        if (is_jump(&guard->jump, cpu, update->revision)) {
            text_add(reason, "%s", guard->reason);
            return guard;
        }
    }
    return NULL;
}
