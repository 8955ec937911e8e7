/* Compares two surveys, and reports the features that a load added or removed. */
#include "kernel/log.h"
#include "kernel/summary.h"
#include "smp/cpus.h"
#include "ucode/survey.h"

#define LIST_SIZE 400

enum direction {
    GAINED,
    LOST,
    DIRECTIONS,
};

struct comparison {
    unsigned run;
    const struct survey *before, *after;
    struct text changed[DIRECTIONS], disputed; /* lists of names */
};

static void add_name(struct text *list, const char *name)
{
    text_add(list, "%s%s", list->length ? ", " : "", name);
}

static void compare_bit(struct comparison *comparison, enum feature_word word, unsigned bit)
{
    size_t changed[DIRECTIONS] = {0};
    size_t holders = 0;
    for (size_t i = 0; i < cpus.count; i++) {
        bool had = comparison->before[i].features.words[word] & BIT(bit);
        bool has = comparison->after[i].features.words[word] & BIT(bit);
        changed[has ? GAINED : LOST] += had != has;
        holders += has;
    }

    struct feature_name name = features_name(word, bit);
    for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
        if (!changed[direction])
            continue;
        log_record("change", "run=%u name=%s change=%s cpus=%zu", comparison->run, name.text,
                   direction == GAINED ? "gained" : "lost", changed[direction]);
        add_name(&comparison->changed[direction], name.text);
    }
    if (holders && holders < cpus.count)
        add_name(&comparison->disputed, name.text);
}

const char *survey_log_changes(unsigned run, const struct survey *before)
{
    const struct survey *after = survey_latest();
    static char gained[LIST_SIZE], lost[LIST_SIZE], disputed[LIST_SIZE];
    struct comparison comparison = {run,
                                    before,
                                    after,
                                    {text_in(gained, LIST_SIZE), text_in(lost, LIST_SIZE)},
                                    text_in(disputed, LIST_SIZE)};
    for (enum feature_word word = 0; word < FEATURE_WORDS; word++) {
        uint64_t differing = 0;
        for (size_t i = 0; i < cpus.count; i++)
            differing |= before[i].features.words[word] ^ after[i].features.words[word];
        for (unsigned bit = 0; bit < 64; bit++) {
            if (differing & BIT(bit))
                compare_bit(&comparison, word, bit);
        }
    }

    if (gained[0])
        summary_lead("  Gained: %s", gained);
    if (lost[0])
        log_warning("feature-lost",
                    "LOST in run %u: %s; running software that uses them would fault", run, lost);
    if (disputed[0])
        log_warning("cpus-disagree", "CPUs DISAGREE after run %u: only some have %s", run,
                    disputed);
    return lost[0] ? lost : NULL;
}

void survey_log_disagreement(void)
{
    const struct features *boot = &survey_latest()[cpus.boot->index].features;
    struct features differing = {0};
    for (size_t i = 0; i < cpus.count; i++)
        features_add_differences(&differing, boot, &survey_latest()[i].features);
    char names[400];
    struct text text = text_in(names, sizeof(names));
    features_list(&differing, &text, ", ");
    if (text.length)
        log_warning("cpus-disagree", "CPUs DISAGREE before any load: only some have %s", names);
}
