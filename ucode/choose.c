/* Chooses a CPU's update: which ones fit it, the highest that no guard refuses, and whether
 * an OS could load that one live. */
#include "ucode/choose.h"

#include "kernel/lib/string.h"

#define PLATFORM_IDS 8
#define MOST_LISTED 8
#define REASON_SIZE 240
#define FIRST_AMD_FAMILY 0x10
#define FIRST_AMD_FAMILY_WITH_OWN_FILE 0x15

/* The first few distinct values of many. */
struct value_list {
    uint32_t values[MOST_LISTED];
    size_t count;
    bool more;
};

static void list_add(struct value_list *list, uint32_t value)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->values[i] == value)
            return;
    }
    if (list->count < MOST_LISTED)
        list->values[list->count++] = value;
    else
        list->more = true;
}

static void list_write(const struct value_list *list, struct text *message)
{
    for (size_t i = 0; i < list->count; i++)
        text_add(message, "%s0x%x", i ? ", " : "", list->values[i]);
    if (list->more)
        text_add(message, " and others");
}

/* A mask of 0 dates from before platform IDs, when MSR 0x17 did not exist. AMD has none either. */
static bool has_platform(const struct ucode_cpu *cpu, uint32_t platforms)
{
    if (cpu->vendor != VENDOR_INTEL)
        return true;
    return cpu->platform < PLATFORM_IDS && ((platforms ? platforms : 1) & BIT(cpu->platform));
}

bool update_fits(const struct update *update, const struct ucode_cpu *cpu)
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

static void name_cpu(struct text *message, const struct ucode_cpu *cpu)
{
    text_add(message, "CPU 0x%x", cpu->signature);
    if (cpu->vendor == VENDOR_INTEL)
        text_add(message, " (platform ID %u)", cpu->platform);
}

static void explain_no_match(const struct catalog *catalog, const struct ucode_cpu *cpu,
                             struct finding *finding)
{
    struct value_list signatures = {0};
    struct value_list masks = {0};
    bool own_vendor = false;
    for (const struct update *update = catalog->first; update; update = update->next) {
        own_vendor |= update->vendor == cpu->vendor;
        struct update_target target = {update->signature, update->platforms};
        size_t cursor = 0;
        do {
            list_add(&signatures, target.signature);
            if (update->vendor == cpu->vendor && target.signature == cpu->signature)
                list_add(&masks, target.platforms);
        } while (update_next_alias(update, &cursor, &target));
    }
    struct text message = finding_start(finding, SEVERITY_ERROR, "no-match");
    text_add(&message, "no update fits ");
    name_cpu(&message, cpu);
    if (masks.count) {
        text_add(&message, ": those for signature 0x%x have platform mask ", cpu->signature);
        list_write(&masks, &message);
    } else if (signatures.count) {
        text_add(&message, ": the files are for %s", own_vendor ? "" : "another vendor's ");
        text_add(&message, "signature%s ", signatures.count > 1 ? "s" : "");
        list_write(&signatures, &message);
    } else {
        text_add(&message, ": no microcode was given");
    }
}

static void explain_missing_revision(const struct catalog *catalog, const struct ucode_cpu *cpu,
                                     uint32_t revision, struct finding *finding)
{
    struct value_list revisions = {0};
    for (const struct update *update = catalog->first; update; update = update->next) {
        if (update_fits(update, cpu))
            list_add(&revisions, update->revision);
    }
    struct text message = finding_start(finding, SEVERITY_ERROR, "revision-not-found");
    text_add(&message, "no file has revision 0x%x for ", revision);
    name_cpu(&message, cpu);
    text_add(&message, ": the files have ");
    list_write(&revisions, &message);
}

struct candidates {
    bool any_fits;
    const struct update *highest; /* of the requested revision, if there is one */
    const struct update *allowed; /* the highest that would be written, with no guard refusing */
};

static int64_t rank(enum vendor vendor, uint32_t revision)
{
    return vendor == VENDOR_INTEL ? (int64_t)(int32_t)revision : (int64_t)revision;
}

/* Whether the update's file has the name that Linux requests for this CPU, with any suffix. */
static bool is_named_for(const struct update *update, const struct ucode_cpu *cpu)
{
    char name[32];
    unsigned family = processor_family(cpu->signature);
    if (cpu->vendor == VENDOR_INTEL)
        text_format(name, sizeof(name), "%02x-%02x-%02x", family, processor_model(cpu->signature),
                    bit_field(cpu->signature, 3, 0));
    else if (family >= FIRST_AMD_FAMILY_WITH_OWN_FILE)
        text_format(name, sizeof(name), "microcode_amd_fam%02xh.bin", family);
    else
        text_format(name, sizeof(name), "microcode_amd.bin");

    struct bytes base = source_base_name(update->file, update->member);
    return base.size >= strlen(name) && !memcmp(base.data, name, strlen(name));
}

/* The higher revision wins. Of equal ones, the first that is in a file named for the CPU. */
static void keep_better(const struct update **kept, const struct update *update,
                        const struct ucode_cpu *cpu)
{
    if (!*kept || rank(cpu->vendor, update->revision) > rank(cpu->vendor, (*kept)->revision) ||
        (update->revision == (*kept)->revision && is_named_for(update, cpu) &&
         !is_named_for(*kept, cpu)))
        *kept = update;
}

static bool is_refused(const struct ucode_cpu *cpu, const struct update *update,
                       char reason[REASON_SIZE])
{
    struct text text = text_in(reason, REASON_SIZE);
    const struct guard *guard = guard_next(NULL, cpu, update, &text);
    return guard && guard->action == GUARD_REFUSE;
}

static bool would_write(const struct ucode_cpu *cpu, const struct choice_request *request,
                        const struct update *update)
{
    return update_is_newer(cpu->vendor, update->revision, cpu->running) ||
           (request->reload && update->revision == cpu->running);
}

static struct candidates find_candidates(const struct catalog *catalog, const struct ucode_cpu *cpu,
                                         const struct choice_request *request)
{
    struct candidates found = {0};
    for (const struct update *update = catalog->first; update; update = update->next) {
        if (!update_fits(update, cpu))
            continue;
        found.any_fits = true;
        if (request->has_revision && update->revision != request->revision)
            continue;
        keep_better(&found.highest, update, cpu);
        /* A pre-production update is no stand-in for a refused one. */
        bool fallback = rank(cpu->vendor, update->revision) >= rank(cpu->vendor, cpu->running);
        char reason[REASON_SIZE];
        if (fallback && would_write(cpu, request, update) && !is_refused(cpu, update, reason))
            keep_better(&found.allowed, update, cpu);
    }
    return found;
}

/* Starts a message with "revision 0x... for CPU 0x... at 0x... ". */
static struct text add_finding(struct choice *choice, enum severity severity, const char *code,
                               const struct ucode_cpu *cpu, const struct update *update)
{
    size_t slot = smaller(choice->finding_count, COUNT_OF(choice->findings) - 1);
    choice->finding_count = slot + 1;
    struct text message = finding_start(&choice->findings[slot], severity, code);
    text_add(&message, "revision 0x%x for ", update->revision);
    name_cpu(&message, cpu);
    text_add(&message, ", which runs 0x%x, ", cpu->running);
    return message;
}

/* Falls back from a refused update to an allowed one, even with force=on; revision= overrides. */
static const struct update *pick(const struct candidates *found, const struct ucode_cpu *cpu,
                                 struct choice *choice)
{
    char reason[REASON_SIZE];
    const struct update *highest = found->highest;
    if (!found->allowed || !is_refused(cpu, highest, reason))
        return highest;
    struct text message = add_finding(choice, SEVERITY_WARNING, "passed-over", cpu, highest);
    text_add(&message, "is passed over for 0x%x: %s", found->allowed->revision, reason);
    return found->allowed;
}

static void decide_no_write(const struct ucode_cpu *cpu, const struct choice_request *request,
                            struct choice *choice)
{
    choice->decision = DECISION_CURRENT;
    if (choice->update->revision == cpu->running)
        return;
    enum severity severity = request->reload ? SEVERITY_WARNING : SEVERITY_NOTE;
    if (request->has_revision) {
        choice->decision = DECISION_REFUSED;
        severity = SEVERITY_ERROR;
    }
    struct text message = add_finding(
        choice, severity, request->has_revision ? "downgrade" : "older", cpu, choice->update);
    text_add(&message, "is older; a downgrade is never loaded");
}

static void apply_guards(const struct ucode_cpu *cpu, bool force, struct choice *choice)
{
    char buffer[REASON_SIZE];
    struct text reason = text_in(buffer, sizeof(buffer));
    const struct guard *guard = NULL;
    while ((guard = guard_next(guard, cpu, choice->update, &reason))) {
        bool refuses = guard->action != GUARD_WARN && !force;
        struct text message = add_finding(choice, refuses ? SEVERITY_ERROR : SEVERITY_WARNING,
                                          guard->name, cpu, choice->update);
        if (guard->action == GUARD_WARN) {
            text_add(&message, "has a known risk: %s", buffer);
            continue;
        }
        text_add(&message, "is %s force=on: %s", force ? "allowed only by" : "refused without",
                 buffer);
        choice->live = LIVE_NO;
        if (refuses)
            choice->decision = DECISION_REFUSED;
    }
}

static enum live live_by_minimum(const struct ucode_cpu *cpu, const struct update *update)
{
    if (!update->minimum)
        return LIVE_UNKNOWN;
    if (rank(cpu->vendor, cpu->running) < rank(cpu->vendor, update->minimum))
        return LIVE_NO;
    /* AMD's minimum is a floor for the signing scheme. It promises nothing about a running OS. */
    return cpu->vendor == VENDOR_INTEL ? LIVE_YES : LIVE_UNKNOWN;
}

static void decide_write(const struct ucode_cpu *cpu, bool force, struct choice *choice)
{
    const struct update *update = choice->update;
    if (cpu->vendor == VENDOR_AMD && processor_family(cpu->signature) < FIRST_AMD_FAMILY) {
        choice->decision = DECISION_REFUSED;
        choice->live = LIVE_NO;
        struct text message = add_finding(choice, SEVERITY_ERROR, "amd-family", cpu, update);
        text_add(&message, "is refused: AMD patches are loaded from family 0x10 on");
        return;
    }
    choice->decision = update->revision == cpu->running ? DECISION_RELOAD : DECISION_UPGRADE;
    apply_guards(cpu, force, choice);
    if (cpu->vendor == VENDOR_INTEL && live_by_minimum(cpu, update) == LIVE_NO) {
        struct text message = add_finding(choice, SEVERITY_WARNING, "not-live", cpu, update);
        text_add(&message, "needs 0x%x or later for a live load under an OS", update->minimum);
    }
    if (rank(cpu->vendor, update->revision) < 0) {
        struct text message = add_finding(choice, SEVERITY_WARNING, "pre-production", cpu, update);
        text_add(&message, "is a pre-production update");
    }
}

void choose_update(const struct catalog *catalog, const struct ucode_cpu *cpu,
                   const struct choice_request *request, struct choice *choice)
{
    choice->decision = DECISION_NO_MATCH;
    choice->update = NULL;
    choice->live = LIVE_UNKNOWN;
    choice->finding_count = 0;

    struct candidates found = find_candidates(catalog, cpu, request);
    if (!found.highest) {
        struct finding *finding = &choice->findings[choice->finding_count++];
        if (found.any_fits)
            explain_missing_revision(catalog, cpu, request->revision, finding);
        else
            explain_no_match(catalog, cpu, finding);
        return;
    }
    choice->update = pick(&found, cpu, choice);
    choice->live = live_by_minimum(cpu, choice->update);
    if (would_write(cpu, request, choice->update))
        decide_write(cpu, request->force, choice);
    else
        decide_no_write(cpu, request, choice);
}

bool choose_next_revision(const struct catalog *catalog, const struct ucode_cpu *cpu,
                          uint32_t *revision)
{
    int64_t lowest = INT64_MAX;
    for (const struct update *update = catalog->first; update; update = update->next) {
        int64_t place = rank(cpu->vendor, update->revision);
        if (place > rank(cpu->vendor, *revision) && place < lowest && update_fits(update, cpu))
            lowest = place;
    }
    if (lowest == INT64_MAX)
        return false;
    *revision = (uint32_t)lowest;
    return true;
}

const char *choose_live_name(enum live live)
{
    static const char *const names[] = {
        [LIVE_UNKNOWN] = "unknown", [LIVE_YES] = "yes", [LIVE_NO] = "no"};
    return names[live];
}
