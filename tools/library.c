/* What libucodebench.so exports to tools/ucbench/library.py. Only scalars and callbacks
 * cross, so that no layout is written twice. */
#include <stdlib.h>

#include "boot/options.h"
#include "kernel/lib/statistics.h"
#include "ucode/choose.h"
#include "ucode/features.h"
#include "ucode/files/cpio.h"
#include "ucode/files/packing.h"

#define EXPORT __attribute__((visibility("default")))

typedef void (*finding_callback)(const char *severity, const char *code, const char *message);
typedef void (*update_callback)(const struct update *update, bool is_intel, uint32_t signature,
                                uint32_t platforms, uint32_t revision, uint32_t date,
                                uint32_t minimum, size_t size, size_t offset, const uint8_t *data,
                                const uint8_t *member, size_t member_size);
typedef void (*alias_callback)(uint32_t signature, uint32_t platforms);

struct block {
    struct block *next;
    max_align_t data[];
};

struct library {
    struct catalog catalog;
    struct block *blocks;
    finding_callback on_finding;
};

static void *allocate(void *context, size_t size)
{
    struct library *library = context;
    struct block *block = calloc(1, sizeof(*block) + size);
    if (!block)
        return NULL;
    block->next = library->blocks;
    library->blocks = block;
    return block->data;
}

static void report(void *context, const struct finding *finding)
{
    static const char *const severities[] = {
        [SEVERITY_NOTE] = "note", [SEVERITY_WARNING] = "warning", [SEVERITY_ERROR] = "error"};
    const struct library *library = context;
    library->on_finding(severities[finding->severity], finding->code, finding->message);
}

EXPORT size_t library_size_limit(void)
{
    return CATALOG_SIZE_LIMIT;
}

/* NULL if memory ran out. */
EXPORT struct library *library_new(finding_callback on_finding)
{
    struct library *library = calloc(1, sizeof(*library));
    if (library)
        *library = (struct library){{allocate, report, .context = library}, NULL, on_finding};
    return library;
}

EXPORT void library_free(struct library *library)
{
    while (library->blocks) {
        struct block *block = library->blocks;
        library->blocks = block->next;
        free(block);
    }
    free(library);
}

/* Announces each new update, followed by its aliases. */
EXPORT void library_add(struct library *library, const char *name, uint8_t *data, size_t size,
                        update_callback on_update, alias_callback on_alias)
{
    const struct update *last = library->catalog.last;
    catalog_add(&library->catalog, name, data, size);
    for (const struct update *update = last ? last->next : library->catalog.first; update;
         update = update->next) {
        on_update(update, update->vendor == VENDOR_INTEL, update->signature, update->platforms,
                  update->revision, update->date, update->minimum, update->bytes.size,
                  update->offset, update->bytes.data, update->member.data, update->member.size);
        struct update_target alias;
        for (size_t cursor = 0; update_next_alias(update, &cursor, &alias);)
            on_alias(alias.signature, alias.platforms);
    }
}

EXPORT bool library_close(struct library *library)
{
    return catalog_close(&library->catalog);
}

/* Returns the outcome that mode=inspect would log. */
EXPORT const char *library_choose(struct library *library, bool is_intel, uint32_t signature,
                                  uint32_t platform, uint32_t running, uint64_t cache_per_core,
                                  bool force, const struct update **update, const char **live)
{
    static const char *const outcomes[] = {
        [DECISION_NO_MATCH] = "no-match", [DECISION_REFUSED] = "refused",
        [DECISION_CURRENT] = "current",   [DECISION_RELOAD] = "ready",
        [DECISION_UPGRADE] = "ready",
    };
    struct ucode_cpu cpu = {is_intel ? VENDOR_INTEL : VENDOR_AMD, signature, platform, running,
                            cache_per_core};
    struct choice choice;
    choose_update(&library->catalog, &cpu, &(struct choice_request){.force = force}, &choice);
    for (size_t i = 0; i < choice.finding_count; i++)
        report(library, &choice.findings[i]);
    *update = choice.update;
    *live = choose_live_name(choice.live);
    return outcomes[choice.decision];
}

/* Announces each kernel option's name, what it is for, and what it takes. */
EXPORT void library_list_options(void (*on_option)(const char *, const char *, const char *))
{
    for (const struct cmdline_option *option = options_table; option->name; option++) {
        char values[200];
        struct text text = text_in(values, sizeof(values));
        cmdline_describe_values(&text, option);
        on_option(option->name, option->help, values);
    }
}

/* Announces each name that a `change` record can have. */
EXPORT void library_list_features(void (*on_name)(const char *))
{
    for (enum feature_word word = 0; word < FEATURE_WORDS; word++)
        for (unsigned bit = 0; bit < 64; bit++)
            on_name(features_name(word, bit).text);
}

static void report_if_error(void *context, const struct finding *finding)
{
    if (finding->severity == SEVERITY_ERROR)
        (*(finding_callback *)context)("error", finding->code, finding->message);
}

/* Reports each error that a boot with these options, and no others, would log. */
EXPORT void library_check_boot(const char *line, bool has_microcode, bool reads_files,
                               finding_callback on_finding)
{
    struct options options;
    options_set_defaults(&options);
    options_parse(&options, line);
    options_check(&options, (struct options_context){has_microcode, reads_files}, report_if_error,
                  &on_finding);
}

/* The same for options that add to an image's, as an answer to ask= does. */
EXPORT void library_check_options(const char *line, finding_callback on_finding)
{
    struct options options;
    options_set_defaults(&options);
    options_parse(&options, line);
    /* The image may have the modes that these revisions belong to. */
    if (!options.load.modes.count)
        options.load.revisions.count = 0;
    options_check(&options, (struct options_context){true, true}, report_if_error, &on_finding);
}

/* Passes zeros and whole cpio archives from *offset on. Names the compression there, if any. */
EXPORT const char *library_find_compression(const uint8_t *data, size_t size, size_t *offset)
{
    struct cpio cpio = {.bytes = {data, size}, .position = *offset};
    struct cpio_member member;
    enum cpio_step step = CPIO_MEMBER;
    while (step == CPIO_MEMBER)
        step = cpio_next(&cpio, &member);
    if (step != CPIO_END)
        return NULL;
    const struct packing *packing = packing_of(bytes_from(cpio.bytes, cpio.position));
    *offset = cpio.position;
    return packing && packing->compressed ? packing->name : NULL;
}

/* Each reading is its value, noise, gauge and period. Gives the verdict, with the ratio and noise.
 */
EXPORT const char *library_compare(const uint64_t before[4], const uint64_t after[4], bool is_chain,
                                   uint64_t result[2])
{
    struct estimate ratio =
        statistics_compare((struct reading){before[0], before[1], before[2], before[3], is_chain},
                           (struct reading){after[0], after[1], after[2], after[3], is_chain});
    result[0] = ratio.value;
    result[1] = ratio.noise;
    return statistics_verdict_name(statistics_verdict(ratio));
}
