#include "ucode/choose.h"

#include "ucode/errata.h"
#include "ucode/match.h"

#define REASON_SIZE 240
#define FIRST_AMD_FAMILY 0x10

struct candidates {
    bool any_fits;
    const struct update *highest; /* of the requested revision, if there is one */
    const struct update *allowed; /* the highest that would be written, with no guard refusing */
    const struct update *running; /* one with the running revision */
};

static int64_t rank(enum vendor vendor, uint32_t revision)
{
    return vendor == VENDOR_INTEL ? (int64_t)(int32_t)revision : (int64_t)revision;
}

static void keep_higher(const struct update **kept, const struct update *update)
{
    if (!*kept || rank(update->vendor, update->revision) > rank(update->vendor, (*kept)->revision))
        *kept = update;
}

static const struct guard *refusing_guard(const struct ucode_cpu *cpu, const struct update *update,
                                          char reason[REASON_SIZE])
{
    struct text text = text_in(reason, REASON_SIZE);
    const struct guard *guard = guard_next(NULL, cpu, update, &text);
    return guard && guard->action != GUARD_WARN ? guard : NULL;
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
        if (!match_fits(update, cpu))
            continue;
        found.any_fits = true;
        if (request->has_revision && update->revision != request->revision)
            continue;
        keep_higher(&found.highest, update);
        if (update->revision == cpu->running)
            found.running = update;
        /* A pre-production update is no stand-in for a refused one. */
        bool fallback = rank(cpu->vendor, update->revision) >= rank(cpu->vendor, cpu->running);
        char reason[REASON_SIZE];
        if (fallback && would_write(cpu, request, update) && !refusing_guard(cpu, update, reason))
            keep_higher(&found.allowed, update);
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
    match_name_cpu(&message, cpu);
    text_add(&message, ", which runs 0x%x, ", cpu->running);
    return message;
}

/* Steps down from a refused update to one that is allowed, even if forced: revision= insists. */
static const struct update *pick(const struct candidates *found, const struct ucode_cpu *cpu,
                                 const struct choice_request *request, struct choice *choice)
{
    char reason[REASON_SIZE];
    const struct update *highest = found->highest;
    const struct guard *guard = refusing_guard(cpu, highest, reason);
    if (!guard || !would_write(cpu, request, highest))
        return highest;
    const struct update *instead = found->allowed;
    if (!instead && guard->action == GUARD_SEPARATE && !request->force)
        instead = found->running;
    if (!instead)
        return highest;
    struct text message = add_finding(choice, SEVERITY_WARNING, "passed-over", cpu, highest);
    text_add(&message, "is passed over for 0x%x: %s", instead->revision, reason);
    return instead;
}

static void judge_unwritten(const struct ucode_cpu *cpu, const struct choice_request *request,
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
    return rank(cpu->vendor, cpu->running) >= rank(cpu->vendor, update->minimum) ? LIVE_YES
                                                                                 : LIVE_NO;
}

static void judge_write(const struct ucode_cpu *cpu, bool force, struct choice *choice)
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
            match_explain_revision(catalog, cpu, request->revision, finding);
        else
            match_explain_none(catalog, cpu, finding);
        return;
    }
    choice->update = pick(&found, cpu, request, choice);
    choice->live = live_by_minimum(cpu, choice->update);
    if (would_write(cpu, request, choice->update))
        judge_write(cpu, request->force, choice);
    else
        judge_unwritten(cpu, request, choice);
}

const char *choose_live_name(enum live live)
{
    static const char *const names[] = {
        [LIVE_UNKNOWN] = "unknown", [LIVE_YES] = "yes", [LIVE_NO] = "no"};
    return names[live];
}
