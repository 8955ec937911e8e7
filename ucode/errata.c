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
#define SKYLAKE_MOBILE 0x406e3
#define SKYLAKE_DESKTOP 0x506e3
#define SKYLAKE_OLD_BELOW 0x80
#define SKYLAKE_NEW_FROM 0xd8
#define SKYLAKE_SERVER 0x50654
#define SKYLAKE_SERVER_BAD 0x2000065
#define BAY_TRAIL 0x30678
#define BAY_TRAIL_BAD 0x838
#define SIERRA_FOREST 0xa06f3
#define SIERRA_FOREST_SAFE_FROM 0x03000392
#define SIERRA_FOREST_BAD 0x030003a3
#define SIERRA_FOREST_FIXED 0x030003b2
#define METEOR_LAKE 0xa06a4
#define METEOR_LAKE_BAD 0x2a
#define RAPTOR_LAKE 0xb0671
#define RAPTOR_LAKE_FIXED 0x12b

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

/* Reports 31 and 36 in the tracker of Intel's microcode files. */
static bool skylake_client(const struct ucode_cpu *cpu, const struct update *update,
                           struct text *reason)
{
    if ((cpu->signature != SKYLAKE_MOBILE && cpu->signature != SKYLAKE_DESKTOP) ||
        cpu->running >= SKYLAKE_OLD_BELOW || update->revision < SKYLAKE_NEW_FROM)
        return false;
    text_add(reason,
             "Skylake client erratum: hangs are reported when 0x%x or later is loaded over a "
             "revision below 0x%x; update the firmware",
             SKYLAKE_NEW_FROM, SKYLAKE_OLD_BELOW);
    return true;
}

/* Report 113, which Intel confirmed. It failed from 0x3000362; no start between was tried. */
static bool sierra_forest(const struct ucode_cpu *cpu, const struct update *update,
                          struct text *reason)
{
    if (cpu->signature != SIERRA_FOREST || update->revision != SIERRA_FOREST_BAD ||
        cpu->running >= SIERRA_FOREST_SAFE_FROM)
        return false;
    text_add(reason,
             "Sierra Forest erratum: this revision hangs or crashes servers that run one below "
             "0x%x; load 0x%x or later instead, or update the firmware",
             SIERRA_FOREST_SAFE_FROM, SIERRA_FOREST_FIXED);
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

/* Report 21 in the same tracker. */
static bool skylake_reboot(const struct ucode_cpu *cpu, const struct update *update,
                           struct text *reason)
{
    if (cpu->signature != SKYLAKE_SERVER || update->revision != SKYLAKE_SERVER_BAD)
        return false;
    text_add(reason, "Skylake-SP/X erratum: this revision is reported to hang the next warm "
                     "reboot; cycle the power instead");
    return true;
}

/* Report 55. It names one tablet that ran 0x830; nothing says that other starts are safer. */
static bool bay_trail(const struct ucode_cpu *cpu, const struct update *update, struct text *reason)
{
    if (cpu->signature != BAY_TRAIL || update->revision != BAY_TRAIL_BAD)
        return false;
    text_add(reason, "Bay Trail erratum: loading this revision over 0x830 is reported to have hung "
                     "a tablet and corrupted its firmware settings");
    return true;
}

/* Report 112. It does not say which firmware is new enough. */
static bool meteor_lake(const struct ucode_cpu *cpu, const struct update *update,
                        struct text *reason)
{
    if (cpu->signature != METEOR_LAKE || update->revision != METEOR_LAKE_BAD)
        return false;
    text_add(reason, "Meteor Lake erratum: this revision is reported to reset machines with older "
                     "firmware at once, and Intel's release 20260812 withdrew it");
    return true;
}

/* Reports 84 and 87, which Intel confirmed. */
static bool raptor_lake(const struct ucode_cpu *cpu, const struct update *update,
                        struct text *reason)
{
    (void)update;
    if (cpu->signature != RAPTOR_LAKE || cpu->running >= RAPTOR_LAKE_FIXED)
        return false;
    text_add(reason,
             "Raptor Lake's voltage fix works only if firmware loads 0x%x or later, whatever "
             "revision the CPU shows after this load; update the firmware",
             RAPTOR_LAKE_FIXED);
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

static const struct guard guards[] = {
    {"erratum-bdx90", VENDOR_INTEL, GUARD_REFUSE, bdx90},
    {"erratum-gnr98", VENDOR_INTEL, GUARD_REFUSE, gnr98},
    {"erratum-skylake-client", VENDOR_INTEL, GUARD_REFUSE, skylake_client},
    {"erratum-sierra-forest", VENDOR_INTEL, GUARD_REFUSE, sierra_forest},
    {"irregular-size", VENDOR_INTEL, GUARD_REFUSE, irregular_size},
    {"amd-final-revision", VENDOR_AMD, GUARD_REFUSE, amd_final},
    {"amd-signature-cutoff", VENDOR_AMD, GUARD_REFUSE, amd_cutoff},
    {"amd-minimum-revision", VENDOR_AMD, GUARD_REFUSE, amd_minimum},
    {"erratum-skylake-reboot", VENDOR_INTEL, GUARD_WARN, skylake_reboot},
    {"erratum-bay-trail", VENDOR_INTEL, GUARD_WARN, bay_trail},
    {"erratum-meteor-lake", VENDOR_INTEL, GUARD_WARN, meteor_lake},
    {"erratum-raptor-lake", VENDOR_INTEL, GUARD_WARN, raptor_lake},
    {"withdrawn", VENDOR_INTEL, GUARD_WARN, withdrawn},
};

const struct guard *guard_next(const struct guard *previous, const struct ucode_cpu *cpu,
                               const struct update *update, struct text *reason)
{
    for (const struct guard *guard = previous ? previous + 1 : guards;
         guard < guards + COUNT_OF(guards); guard++) {
        *reason = text_in(reason->data, reason->capacity);
        if (guard->vendor == cpu->vendor && guard->applies(cpu, update, reason))
            return guard;
    }
    return NULL;
}
