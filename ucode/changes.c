/* Compares two surveys, and reports the features that a load added or removed. */
#include "kernel/log.h"
#include "kernel/summary.h"
#include "smp/cpus.h"
#include "ucode/survey.h"

enum direction {
    GAINED,
    LOST,
    DIRECTIONS,
};

struct name_list {
    char buffer[400];
    struct text text;
};

struct comparison {
    unsigned run;
    const struct survey *before, *after;
    struct name_list changed[DIRECTIONS];
    struct name_list disputed;
};

static void add_name(struct name_list *list, const char *name)
{
    if (!list->text.data)
        list->text = text_in(list->buffer, sizeof(list->buffer));
    text_add(&list->text, "%s%s", list->text.length ? ", " : "", name);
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
    static struct comparison comparison;
    comparison = (struct comparison){.run = run, .before = before, .after = after};
    for (enum feature_word word = 0; word < FEATURE_WORDS; word++) {
        uint64_t differing = 0;
        for (size_t i = 0; i < cpus.count; i++)
            differing |= before[i].features.words[word] ^ after[i].features.words[word];
        for (unsigned bit = 0; bit < 64; bit++) {
            if (differing & BIT(bit))
                compare_bit(&comparison, word, bit);
        }
    }

    const char *gained = comparison.changed[GAINED].text.data;
    const char *lost = comparison.changed[LOST].text.data;
    if (gained)
        summary_lead("  Gained: %s", gained);
    if (lost)
        log_warning("feature-lost",
                    "LOST in run %u: %s; running software that uses them would fault", run, lost);
    if (comparison.disputed.text.data)
        log_warning("cpus-disagree", "CPUs DISAGREE after run %u: only some have %s", run,
                    comparison.disputed.text.data);
    return lost;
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
