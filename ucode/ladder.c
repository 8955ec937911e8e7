/* Lists the rungs, and passes over those that a guard refuses. Each other is an ordinary run. */
#include "ucode/ladder.h"

#include "kernel/cpu/clock.h"
#include "kernel/firmware/machine.h"
#include "kernel/log.h"
#include "kernel/summary.h"
#include "ucode/survey.h"

void ladder_log_newer(const struct catalog *catalog)
{
    const struct ucode_cpu *cpu = &survey_latest()[cpus.boot->index].cpu;
    for (uint32_t revision = cpu->running; choose_next_revision(catalog, cpu, &revision);)
        log_record("newer", "revision=0x%x", revision);
}

void ladder_build(struct ladder *ladder, const struct catalog *catalog, uint32_t start)
{
    const struct ucode_cpu *cpu = &survey_latest()[cpus.boot->index].cpu;
    char buffer[LADDER_LIMIT * sizeof(",0xffffffff")];
    struct text list = text_in(buffer, sizeof(buffer));
    size_t count = 0;
    for (uint32_t revision = start; choose_next_revision(catalog, cpu, &revision); count++) {
        if (count == LADDER_LIMIT) {
            log_error("ladder-limit",
                      "revision=each climbs at most %u rungs, and the files hold more above 0x%x; "
                      "give fewer files, or start higher with baseline=",
                      LADDER_LIMIT, start);
            return;
        }
        ladder->rungs[count] = revision;
        text_add(&list, "%s0x%x", count ? "," : "", revision);
    }
    if (count < 2)
        return;
    ladder->count = count;
    log_record("ladder", "revisions=%s", buffer);
}

/* The reason of the first CPU that may not take it, or NULL. */
static const char *refusal(const struct catalog *catalog, const struct choice_request *request)
{
    static struct choice choice;
    for (size_t i = 0; i < cpus.count; i++) {
        choose_update(catalog, &survey_latest()[i].cpu, request, &choice);
        for (size_t found = 0; found < choice.finding_count; found++) {
            if (choice.findings[found].severity == SEVERITY_ERROR)
                return choice.findings[found].message;
        }
    }
    return NULL;
}

bool ladder_next(struct ladder *ladder, const struct catalog *catalog, bool force)
{
    ladder->is_on_rung = false;
    while (ladder->tried < ladder->count) {
        ladder->rung = ladder->rungs[ladder->tried++];
        const char *reason =
            refusal(catalog, &(struct choice_request){true, ladder->rung, .force = force});
        if (!reason) {
            ladder->is_on_rung = true;
            break;
        }
        char place[24];
        text_format(place, sizeof(place), "revision=0x%x", ladder->rung);
        log_problem(SEVERITY_WARNING, "passed-over", place, "a rung is passed over: %s", reason);
    }
    return ladder->is_on_rung;
}

void ladder_note_climbed(struct ladder *ladder, uint64_t ticks)
{
    ladder->climbed++;
    ladder->reached = ladder->rung;
    if (ticks > ladder->longest_ticks) {
        ladder->longest_ticks = ticks;
        ladder->longest_rung = ladder->rung;
    }
}

void ladder_sum_up(struct ladder *ladder)
{
    if (!ladder->climbed)
        return;
    summary_line(SUMMARY_TITLE, "Climbed %zu of %zu rungs, to 0x%x. Longest: 0x%x, %s%s.",
                 ladder->climbed, ladder->count, ladder->reached, ladder->longest_rung,
                 clock_text_with_unit(ladder->longest_ticks).number,
                 machine.is_virtual ? " (virtual)" : "");
    /* A further trap comes here again. */
    ladder->climbed = 0;
}
