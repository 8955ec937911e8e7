#include "ucode/match.h"

#define PLATFORM_IDS 8
#define MOST_LISTED 8

/* The first few distinct values of many. */
struct sample {
    uint32_t values[MOST_LISTED];
    size_t count;
    bool more;
};

static void sample_add(struct sample *sample, uint32_t value)
{
    for (size_t i = 0; i < sample->count; i++) {
        if (sample->values[i] == value)
            return;
    }
    if (sample->count < MOST_LISTED)
        sample->values[sample->count++] = value;
    else
        sample->more = true;
}

static void sample_write(const struct sample *sample, struct text *message)
{
    for (size_t i = 0; i < sample->count; i++)
        text_add(message, "%s0x%x", i ? ", " : "", sample->values[i]);
    if (sample->more)
        text_add(message, " and others");
}

/* A mask of 0 dates from before platform IDs, when MSR 0x17 did not exist. AMD has none either. */
static bool has_platform(const struct ucode_cpu *cpu, uint32_t platforms)
{
    if (cpu->vendor != VENDOR_INTEL)
        return true;
    return cpu->platform < PLATFORM_IDS && ((platforms ? platforms : 1) & BIT(cpu->platform));
}

bool match_fits(const struct update *update, const struct ucode_cpu *cpu)
{
    if (update->vendor != cpu->vendor)
        return false;
    struct update_target target = {update->signature, update->platforms};
    size_t cursor = 0;
    do {
        if (target.signature == cpu->signature && has_platform(cpu, target.platforms))
            return true;
    } while (update_next_alias(update, &cursor, &target));
    return false;
}

void match_name_cpu(struct text *message, const struct ucode_cpu *cpu)
{
    text_add(message, "CPU 0x%x", cpu->signature);
    if (cpu->vendor == VENDOR_INTEL)
        text_add(message, " (platform ID %u)", cpu->platform);
}

void match_explain_none(const struct catalog *catalog, const struct ucode_cpu *cpu,
                        struct finding *finding)
{
    struct sample signatures = {0};
    struct sample masks = {0};
    bool own_vendor = false;
    for (const struct update *update = catalog->first; update; update = update->next) {
        own_vendor |= update->vendor == cpu->vendor;
        struct update_target target = {update->signature, update->platforms};
        size_t cursor = 0;
        do {
            sample_add(&signatures, target.signature);
            if (update->vendor == cpu->vendor && target.signature == cpu->signature)
                sample_add(&masks, target.platforms);
        } while (update_next_alias(update, &cursor, &target));
    }
    struct text message = finding_start(finding, SEVERITY_ERROR, "no-match");
    text_add(&message, "no update fits ");
    match_name_cpu(&message, cpu);
    if (masks.count) {
        text_add(&message, ": those for signature 0x%x have platform mask ", cpu->signature);
        sample_write(&masks, &message);
    } else if (signatures.count) {
        text_add(&message, ": the files are for %s", own_vendor ? "" : "another vendor's ");
        text_add(&message, "signature%s ", signatures.count > 1 ? "s" : "");
        sample_write(&signatures, &message);
    } else {
        text_add(&message, ": no microcode was given");
    }
}

void match_explain_revision(const struct catalog *catalog, const struct ucode_cpu *cpu,
                            uint32_t revision, struct finding *finding)
{
    struct sample revisions = {0};
    for (const struct update *update = catalog->first; update; update = update->next) {
        if (match_fits(update, cpu))
            sample_add(&revisions, update->revision);
    }
    struct text message = finding_start(finding, SEVERITY_ERROR, "revision-not-found");
    text_add(&message, "no file has revision 0x%x for ", revision);
    match_name_cpu(&message, cpu);
    text_add(&message, ": the files have ");
    sample_write(&revisions, &message);
}
