/* Keeps the records that matter most as they are logged, and numbers them anew at the end. */
#include "kernel/digest.h"

#include "kernel/lib/bytes.h"
#include "kernel/lib/checksum.h"
#include "kernel/lib/string.h"
#include "kernel/log.h"

enum {
    /* More records than the largest code holds. */
    SLOTS = 56,
    /* A longer value is cut, so that a command line or a path cannot crowd out the results. */
    VALUE_LIMIT = 200,
    ENTRY_SIZE = 1024,
};

/* The lowest is given up first. */
enum rank {
    RANK_NONE, /* never kept; marks a free slot */
    RANK_SKIP,
    RANK_DETAIL,
    RANK_MEASUREMENT,
    RANK_SAME,
    RANK_COMPARISON,
    RANK_REPEAT, /* a run that is not the longest of its kind, or a later failure */
    RANK_WARNING,
    RANK_CHANGE,
    RANK_CONTEXT, /* in a ladder, of a rung that did harm */
    RANK_SLOWER,
    RANK_LOSS,
    RANK_UPDATE,
    RANK_RUN,
    RANK_FREEZE,
    RANK_FAILURE,
    RANK_FRAME,
};

/* The first row that fits a record gives its rank. */
static const struct rule {
    const char *type;
    enum rank rank;
    const char *key, *value;
    const char *total; /* the key of `end` that counts these records, whether kept or not */
} rules[] = {
    {"cpu", .rank = RANK_NONE},
    {"start", .rank = RANK_NONE},
    {"ask", .rank = RANK_NONE},
    {"form", .rank = RANK_NONE},
    {"newer", .rank = RANK_NONE},
    {"begin", .rank = RANK_FRAME},
    {"clock", .rank = RANK_FRAME},
    {"machine", .rank = RANK_FRAME},
    {"error", .rank = RANK_FAILURE},
    {"ladder", .rank = RANK_RUN},
    {"result", RANK_FREEZE, "outcome", "updated", "updated"},
    {"result", RANK_FREEZE, "outcome", "reloaded", NULL},
    {"result", RANK_RUN, "outcome", "ready", NULL},
    {"result", RANK_RUN, "outcome", "current", NULL},
    {"result", RANK_RUN, "outcome", "done", NULL},
    {"result", .rank = RANK_FAILURE},
    {"update", RANK_UPDATE, "live", "no", "not_live"},
    {"update", .rank = RANK_UPDATE},
    {"change", RANK_LOSS, "change", "lost", "lost"},
    {"change", .rank = RANK_CHANGE},
    {"running", .rank = RANK_LOSS}, /* ties an impact to its revisions */
    {"value", .rank = RANK_LOSS, .total = "wrong"},
    {"values", .rank = RANK_WARNING},
    {"impact", RANK_LOSS, "verdict", "gone", "gone"},
    {"impact", RANK_SLOWER, "verdict", "slower", "slower"},
    {"impact", RANK_COMPARISON, "verdict", "faster", "faster"},
    {"impact", RANK_COMPARISON, "verdict", "unsure", "unsure"},
    {"impact", RANK_SAME, "verdict", "same", "same"},
    {"impact", .rank = RANK_COMPARISON},
    {"speed", RANK_LOSS, "verdict", "slower", "clock_slower"},
    {"speed", .rank = RANK_COMPARISON},
    {"core", .rank = RANK_CHANGE}, /* these two are the L1TF step's conclusion */
    {"crossover", .rank = RANK_CHANGE},
    {"warning", .rank = RANK_WARNING},
    {"skip", .rank = RANK_SKIP},
    {"cost", .rank = RANK_MEASUREMENT},
    {"l1tf", .rank = RANK_MEASUREMENT},
    {"note", .rank = RANK_DETAIL},
    {"phase", .rank = RANK_DETAIL},
    {"other", .rank = RANK_MEASUREMENT},
};

static struct entry {
    enum rank rank;
    size_t type; /* its first row in `rules` */
    unsigned position;
    uint32_t kind;   /* equal for records that only repeat each other */
    uint64_t weight; /* a result's ticks, or an impact's ratio */
    char text[ENTRY_SIZE];
} entries[SLOTS];

static unsigned offered;
static unsigned omitted[COUNT_OF(rules)], totals[COUNT_OF(rules)];
static bool passed, mixed, in_ladder;
static uint32_t boot_mark;
/* How each rung ended, in one word: a code has room for only a few `result` records. */
static char outcomes[256];
static struct text climb = {outcomes, .capacity = sizeof(outcomes)};
static uint64_t climb_start;

/* Values are percent-encoded, so a space always ends one. */
static struct word value_of(struct word keys, const char *key)
{
    while (keys.text) {
        struct word value = word_split(&keys, ' ');
        if (word_is(word_split(&value, '='), key))
            return value;
    }
    return keys;
}

static size_t first_rule(struct word type)
{
    size_t row = 0;
    while (row < COUNT_OF(rules) - 1 && !word_is(type, rules[row].type))
        row++;
    return row;
}

static void copy_keys(struct entry *entry, struct word type, struct word keys)
{
    static const char *const varying[] = {"run", "ticks", "floor", "smi", "mhz", "mhz_min"};
    struct text text = text_in(entry->text, sizeof(entry->text));
    text_add(&text, "%.*s", (int)type.length, type.text);
    while (keys.text) {
        struct word pair = word_split(&keys, ' ');
        size_t length = smaller(pair.length, VALUE_LIMIT);
        bool is_cut = length < pair.length;
        while (is_cut && (pair.text[length - 1] == '%' || pair.text[length - 2] == '%'))
            length--;
        text_add(&text, " %.*s%s", (int)length, pair.text, is_cut ? "..." : "");

        bool varies = entry->rank == RANK_FAILURE;
        for (size_t i = 0; i < COUNT_OF(varying); i++)
            varies |= value_of(pair, varying[i]).text != NULL;
        if (!varies)
            entry->kind = crc32_add(entry->kind, pair.text, pair.length);
    }
    if (word_is(type, "begin"))
        text_add(&text, " digest=yes");
}

/* A ratio always has three decimals, so its digits alone give its order. */
static uint64_t weight_of(struct word type, struct word keys)
{
    struct word number = value_of(keys, word_is(type, "result") ? "ticks" : "ratio");
    uint64_t weight = 0;
    for (size_t i = 0; number.text && i < number.length; i++) {
        if (number.text[i] != '.')
            weight = 10 * weight + (uint64_t)(number.text[i] - '0');
    }
    return weight;
}

/* The worse outlasts the better, so a digest cannot meet a limit that the log misses. */
static bool matters_less(const struct entry *one, const struct entry *other)
{
    if (one->rank != other->rank)
        return one->rank < other->rank;
    if (one->rank != RANK_FAILURE && one->weight != other->weight)
        return one->weight < other->weight;
    return one->position > other->position;
}

static struct entry *least_important(enum rank lowest)
{
    struct entry *least = NULL;
    for (struct entry *entry = entries; entry < entries + SLOTS; entry++) {
        if (entry->rank >= lowest && (!least || matters_less(entry, least)))
            least = entry;
    }
    return least;
}

static void give_up(struct entry *entry)
{
    omitted[entry->type] += entry->rank != RANK_NONE;
    entry->rank = RANK_NONE;
}

/* Of two runs or failures of a kind, one keeps its rank. An update is needed only once. */
static void demote_repeat(struct entry *new)
{
    for (struct entry *old = entries; old < entries + SLOTS; old++) {
        if (old->rank != new->rank || old->type != new->type || old->kind != new->kind)
            continue;
        struct entry *lesser = matters_less(old, new) ? old : new;
        lesser->rank = new->rank == RANK_UPDATE  ? RANK_NONE
                       : new->rank < RANK_UPDATE ? RANK_COMPARISON
                                                 : RANK_REPEAT;
        return;
    }
}

/* Raises the latest `count` records of a type, which say what a loss or slowdown belongs to. */
static void keep_context(const char *type, unsigned count)
{
    for (unsigned position = offered; position && count; position--) {
        for (struct entry *entry = entries; entry < entries + SLOTS; entry++) {
            if (!entry->rank || entry->position != position ||
                strcmp(rules[entry->type].type, type) != 0)
                continue;
            entry->rank = larger(entry->rank, RANK_CONTEXT);
            count--;
        }
    }
}

/*
 * A ladder's runs would fill the code, and crowd out what the climb was for. So they count as
 * repeats of one run, except around a rung that did harm.
 */
static void rank_in_ladder(struct entry *new, const struct rule *rule)
{
    if (!strcmp(rule->type, "running") || new->rank == RANK_FREEZE) {
        new->kind = 0;
        new->rank = new->rank == RANK_FREEZE ? RANK_FREEZE : RANK_REPEAT;
    } else if (new->rank == RANK_LOSS || new->rank == RANK_SLOWER) {
        keep_context("result", 1);
        keep_context("running", strcmp(rule->type, "change") != 0 ? 2 : 0);
    } else if (new->rank == RANK_UPDATE || !strcmp(rule->type, "core")) {
        new->rank = rule->total ? RANK_CONTEXT : RANK_MEASUREMENT;
    }
}

static void note_rung(struct word type, struct word keys)
{
    struct word outcome = {0};
    if (word_is(type, "result") && value_of(keys, "target").text) {
        outcome = value_of(keys, "outcome");
        if (word_is(value_of(keys, "run"), "0"))
            word_number(value_of(keys, "before"), 16, UINT32_MAX, &climb_start);
    } else if (word_is(type, "warning") && value_of(keys, "revision").text) {
        outcome = value_of(keys, "code");
    }
    if (outcome.text)
        text_add(&climb, "%s%.*s", climb.length ? "," : "", (int)outcome.length, outcome.text);
}

/* A result has only the boot CPU's revision, so the digest must say if another CPU's differed. */
static void watch_revisions(struct word type, struct word keys)
{
    static uint64_t previous;
    static bool follows_cpu;
    uint64_t before = 0;
    bool is_cpu =
        word_is(type, "cpu") && word_number(value_of(keys, "before"), 16, UINT32_MAX, &before);
    mixed |= is_cpu && follows_cpu && before != previous;
    previous = before;
    follows_cpu = is_cpu;
}

void digest_add(struct word record, uint32_t mark)
{
    boot_mark = mark;
    struct word keys = record;
    struct word type = word_split(&keys, ' ');
    watch_revisions(type, keys);
    if (word_is(type, "end")) {
        passed = word_is(value_of(keys, "verdict"), "pass");
        return;
    }
    const struct rule *first = &rules[first_rule(type)], *rule = first;
    while (rule->key && !word_is(value_of(keys, rule->key), rule->value))
        rule++;
    totals[rule - rules]++;
    if (rule->rank == RANK_NONE)
        return;

    struct entry new = {rule->rank, (size_t)(first - rules), .position = ++offered};
    copy_keys(&new, type, keys);
    new.weight = weight_of(type, keys);
    in_ladder |= word_is(type, "ladder");
    if (in_ladder) {
        rank_in_ladder(&new, rule);
        note_rung(type, keys);
    }
    /* The worst form of a step speaks for its family, and one wrong value for its kind. */
    struct word group = value_of(keys, word_is(type, "value") ? "problem" : "family");
    struct word step = value_of(keys, "step");
    if (group.text)
        new.kind = crc32_add(crc32_add(0, step.text, step.length), group.text, group.length);
    if (new.rank >= (group.text ? RANK_SLOWER : RANK_UPDATE))
        demote_repeat(&new);
    struct entry *slot = least_important(RANK_NONE);
    if (matters_less(&new, slot)) {
        give_up(&new);
    } else {
        give_up(slot);
        *slot = new;
    }
}

void digest_list_omitted(struct text *text, const char *heading)
{
    for (size_t row = 0; row < COUNT_OF(rules); row++) {
        if (!omitted[row])
            continue;
        text_add(text, "%s %s=%u", heading, rules[row].type, omitted[row]);
        heading = "";
    }
}

void digest_list_totals(struct text *text, const char *heading)
{
    for (size_t row = 0; row < COUNT_OF(rules); row++) {
        if (!rules[row].total || !totals[row])
            continue;
        text_add(text, "%s %s=%u", heading, rules[row].total, totals[row]);
        heading = "";
    }
}

static const struct entry *entry_after(unsigned position)
{
    const struct entry *next = NULL;
    for (const struct entry *entry = entries; entry < entries + SLOTS; entry++) {
        if (entry->rank && entry->position > position &&
            (!next || entry->position < next->position))
            next = entry;
    }
    return next;
}

static void write_record(struct text *text, unsigned sequence, const char *record)
{
    size_t start = text->length;
    text_add(text, LOG_MAGIC " %u %s boot=%u", sequence, record, boot_mark);
    text_add(text, " *%08x\r\n", crc32_add(0, text->data + start, text->length - start));
}

static bool write_all(struct text *text)
{
    unsigned sequence = 0;
    text->length = 0;
    for (const struct entry *entry = entry_after(0); entry; entry = entry_after(entry->position))
        write_record(text, sequence++, entry->text);

    char record[ENTRY_SIZE];
    struct text counts = text_in(record, sizeof(record));
    digest_list_omitted(&counts, "omitted");
    if (counts.length)
        write_record(text, sequence++, record);
    struct text end = text_in(record, sizeof(record));
    text_add(&end, "end verdict=%s records=%u%s", passed ? "pass" : "fail", sequence,
             mixed ? " mixed=yes" : "");
    if (climb.length)
        text_add(&end, " start=0x%lx rungs=%s", climb_start, climb.data);
    digest_list_totals(&end, "");
    write_record(text, sequence, record);
    /* Text that fills its buffer may have been cut. */
    return text->length + 1 < text->capacity;
}

bool digest_write(struct text *text)
{
    while (!write_all(text)) {
        struct entry *least = least_important(RANK_SKIP);
        if (!least || least->rank == RANK_FRAME)
            return false;
        give_up(least);
    }
    return true;
}
