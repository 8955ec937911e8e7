/* What the format readers share: adding an update, reporting a finding, dates and checksums. */
#include "ucode/files/source.h"

#include "kernel/lib/string.h"

/* A serial port takes about 15 ms for each. */
#define FINDINGS_PER_FILE 16
#define LONGEST_PATH 100

/* Keeps only the end of a long path, so that the cause always fits in the message. */
static void add_path(struct text *message, struct bytes path)
{
    size_t shown = smaller(path.size, LONGEST_PATH);
    text_add(message, "%s%.*s", shown < path.size ? "..." : "", (int)shown,
             (const char *)path.data + path.size - shown);
}

struct bytes source_base_name(const char *file, struct bytes member)
{
    struct bytes path = member.size ? member : (struct bytes){(const uint8_t *)file, strlen(file)};
    size_t start = path.size;
    while (start && path.data[start - 1] != '/' && path.data[start - 1] != '\\' &&
           path.data[start - 1] != ':')
        start--;
    return bytes_from(path, start);
}

static void add_file(struct text *message, const char *file)
{
    add_path(message, (struct bytes){(const uint8_t *)file, strlen(file)});
}

static struct text start(const struct source *source, struct finding *finding,
                         enum severity severity, size_t offset, const char *code)
{
    struct text message = finding_start(finding, severity, code);
    add_file(&message, source->file);
    if (source->member.size) {
        text_add(&message, ", member ");
        add_path(&message, source->member);
    }
    if (offset != SOURCE_NO_OFFSET) {
        finding->has_offset = true;
        finding->offset = source->base + offset;
        text_add(&message, ", offset %zu%s", finding->offset,
                 source->decoded ? " once decoded" : "");
    }
    text_add(&message, ": ");
    return message;
}

static void report_limited(const struct source *source, const struct finding *finding)
{
    struct catalog *catalog = source->catalog;
    size_t earlier = (*source->reported)++;
    if (earlier < FINDINGS_PER_FILE) {
        catalog->report(catalog->context, finding);
    } else if (earlier == FINDINGS_PER_FILE) {
        struct finding last;
        struct text message = finding_start(&last, SEVERITY_NOTE, "more-remarks");
        add_file(&message, source->file);
        text_add(&message, ": further notes and warnings are left out");
        catalog->report(catalog->context, &last);
    }
}

bool source_tell(const struct source *source, enum severity severity, bool is_skip, size_t offset,
                 const char *code, const char *format, ...)
{
    struct catalog *catalog = source->catalog;
    struct finding finding;
    struct text message = start(source, &finding, severity, offset, code);
    TEXT_ADD_VARIADIC(&message, format);
    if (is_skip && !catalog->first_skip.code)
        catalog->first_skip = finding;
    if (severity == SEVERITY_ERROR) {
        catalog->failed = true;
        catalog->report(catalog->context, &finding);
    } else {
        report_limited(source, &finding);
    }
    return false;
}

bool source_add(const struct source *source, size_t offset, const struct update *update)
{
    struct catalog *catalog = source->catalog;
    if (catalog->count == CATALOG_COUNT_LIMIT)
        return source_error(source, offset, "size-limit", "over the limit of %lu updates",
                            CATALOG_COUNT_LIMIT);
    struct update *record = catalog->allocate(catalog->context, sizeof(*record));
    if (!record)
        return source_error(source, offset, "out-of-memory", "no memory is left to list updates");
    *record = *update;
    record->file = source->file;
    record->member = source->member;
    record->offset = source->base + offset;
    *(catalog->last ? &catalog->last->next : &catalog->first) = record;
    catalog->last = record;
    catalog->count++;
    return true;
}

bool source_starts_like(struct bytes bytes, const char *magic, size_t size)
{
    return bytes.size && memcmp(bytes.data, magic, smaller(bytes.size, size)) == 0;
}

size_t source_skip_padding(struct bytes bytes, size_t offset)
{
    while (offset < bytes.size && (bytes.data[offset] == 0 || bytes.data[offset] == 0xff))
        offset++;
    return offset;
}

bool source_is_date(uint32_t date)
{
    for (unsigned low = 0; low < 32; low += 4) {
        if (bit_field(date, low + 3, low) > 9)
            return false;
    }
    uint32_t century = bit_field(date, 15, 8);
    return (century == 0x19 || century == 0x20) && bit_field(date, 31, 16) &&
           bit_field(date, 23, 16) <= 0x31 && bit_field(date, 31, 24) <= 0x31;
}

uint32_t source_sum(struct bytes bytes)
{
    uint32_t sum = 0;
    for (size_t offset = 0; offset < bytes.size; offset += sizeof(sum))
        sum += bytes_u32(bytes, offset);
    return sum;
}
