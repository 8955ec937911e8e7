/* Detects the format of each file or archive member, and hands it to that format's reader. */
#include "ucode/files/catalog.h"

#include "ucode/files/cpio.h"
#include "ucode/files/packing.h"
#include "ucode/files/source.h"

static const struct format {
    enum detection (*detect)(struct bytes bytes);
    bool (*read)(const struct source *source);
} formats[] = {
    {intel_file_detect, intel_file_read},
    {amd_file_detect_container, amd_file_read_containers},
    {amd_file_detect_patch, amd_file_read_patches},
    {intel_text_detect, intel_text_read},
};

/* An archive's member whose path holds one of these, in any case, is meant as microcode. */
static const char *const microcode_paths[] = {"microcode/", "-ucode/", "genuineintel",
                                              "authenticamd"};

static const struct format *format_of(struct bytes bytes, enum detection least)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i].detect(bytes) >= least)
            return &formats[i];
    }
    return NULL;
}

static bool path_holds(struct bytes path, const char *part)
{
    for (size_t start = 0; start < path.size; start++) {
        size_t i = 0;
        while (part[i] && (bytes_u8(path, start + i) | ('a' - 'A')) == part[i])
            i++;
        if (!part[i])
            return true;
    }
    return false;
}

static bool is_microcode_path(struct bytes path)
{
    for (size_t i = 0; i < COUNT_OF(microcode_paths); i++) {
        if (path_holds(path, microcode_paths[i]))
            return true;
    }
    return false;
}

/* As in 06-55-04 or GenuineIntel.bin. */
static bool has_intel_name(const struct source *source)
{
    struct bytes name = source_base_name(source->file, source->member);
    return path_holds(name, "genuineintel") ||
           (bytes_u8(name, 0) == '0' && bytes_u8(name, 2) == '-' && bytes_u8(name, 5) == '-');
}

static bool report_packing(const struct source *source, size_t offset)
{
    const struct packing *packing = packing_of(bytes_from(source->bytes, offset));
    if (!packing)
        return false;
    if (packing->compressed)
        source_skip(source, offset, "compressed",
                    "%s-compressed data blocked the search for microcode; unpack it first",
                    packing->name);
    else
        source_skip(source, offset, "archive",
                    "a %s archive is not searched for microcode; unpack it first", packing->name);
    return true;
}

/* The offset of the first update that does not start the bytes, or their size if there is none. */
static size_t find_embedded(struct bytes bytes)
{
    size_t offset = source_skip_padding(bytes, 0);
    if (format_of(bytes_from(bytes, offset), DETECT_STRONG))
        return offset;
    for (; offset < bytes.size; offset++) {
        struct bytes rest = bytes_from(bytes, offset);
        if (amd_file_is_container(rest) || amd_file_is_patch(rest) ||
            (bytes_u8(rest, 0) == '0' && intel_text_is_update(rest)) ||
            (bytes_u32(rest, 0) == 1 && intel_file_detect(rest) == DETECT_STRONG))
            break;
    }
    return offset;
}

/* Padding counts as text here. */
static bool is_text(struct bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = bytes.data[i];
        if (byte && byte < ' ' && (byte < '\t' || byte > '\r'))
            return false;
    }
    return true;
}

/* Reads what follows padding or text, such as a README. Binary data may be a firmware image. */
static bool read_embedded(const struct source *source, size_t offset)
{
    if (!is_text(bytes_part(source->bytes, 0, offset))) {
        source_skip(source, offset, "embedded",
                    "microcode starts here, inside other data, and is not read; extract it first");
        return true;
    }
    if (source_skip_padding(source->bytes, 0) < offset)
        source_report(source, SEVERITY_WARNING, 0, "stray-bytes",
                      "%zu bytes of text before the microcode are passed over; other loaders may "
                      "not find it",
                      offset);
    struct source rest = *source;
    rest.bytes = bytes_from(source->bytes, offset);
    rest.base += offset;
    return format_of(rest.bytes, DETECT_STRONG)->read(&rest);
}

/* For data that is meant to be microcode, where a weak match of a format is enough. */
static bool read_microcode(const struct source *source)
{
    const struct format *format = format_of(source->bytes, DETECT_STRONG);
    if (!format && report_packing(source, 0))
        return true;
    if (!format)
        format = format_of(source->bytes, DETECT_WEAK);
    if (format)
        return format->read(source);
    /* Only its name can show that this was an update, whose header is damaged beyond recognition.
     */
    if (bytes_u32(source->bytes, 0) == 1 && has_intel_name(source))
        return intel_file_read(source);
    size_t embedded = find_embedded(source->bytes);
    if (embedded < source->bytes.size)
        return read_embedded(source, embedded);
    if (source->bytes.size)
        source_report(source, SEVERITY_NOTE, SOURCE_NO_OFFSET, "not-microcode",
                      "not microcode, passed over");
    else
        source_skip(source, SOURCE_NO_OFFSET, "empty-file", "the file is empty");
    return true;
}

static bool read_member(const struct source *archive, const struct cpio_member *member)
{
    /* A whole initrd has thousands of other files, and some start with a 1. */
    if (!is_microcode_path(member->path) && !format_of(member->content, DETECT_STRONG))
        return true;
    struct source source = *archive;
    source.member = member->path;
    source.bytes = member->content;
    source.base = (size_t)(member->content.data - archive->bytes.data);
    if (!cpio_checksum_holds(member))
        return source_error(&source, 0, "archive-checksum", "damaged: wrong cpio checksum");
    return read_microcode(&source);
}

static void read_archives(const struct source *source)
{
    size_t earlier = source->catalog->count;
    struct cpio cpio = {.bytes = source->bytes};
    struct cpio_member member;
    enum cpio_step step;
    while ((step = cpio_next(&cpio, &member)) == CPIO_MEMBER) {
        if (!read_member(source, &member))
            return;
    }
    if (step == CPIO_TRUNCATED)
        source_error(source, cpio.position, "archive-truncated",
                     "cut short: the cpio archive ends at %zu bytes, before its trailer",
                     source->bytes.size);
    else if (step == CPIO_DAMAGED)
        source_error(source, cpio.position, "archive-header", "damaged cpio header");
    else if (cpio.position < source->bytes.size && !report_packing(source, cpio.position))
        source_skip(source, cpio.position, "archive-tail",
                    "unknown data after the cpio archive blocked the search for microcode");
    else if (source->catalog->count == earlier && !*source->reported)
        source_report(source, SEVERITY_NOTE, SOURCE_NO_OFFSET, "not-microcode",
                      "a cpio archive with no microcode, passed over");
}

void catalog_add(struct catalog *catalog, const char *name, uint8_t *data, size_t size)
{
    size_t reported = 0;
    struct source source = {catalog, name, .bytes = {data, size}, .reported = &reported};
    if (size > CATALOG_SIZE_LIMIT - catalog->total_size) {
        source_error(&source, SOURCE_NO_OFFSET, "size-limit",
                     "its %zu bytes take the input over the limit of %lu MiB", size,
                     CATALOG_SIZE_LIMIT / MIB);
        return;
    }
    size_t earlier = catalog->count;
    if (cpio_detect(source.bytes))
        read_archives(&source);
    else
        read_microcode(&source);
    if (catalog->count > earlier)
        catalog->total_size += size;
}

bool catalog_close(struct catalog *catalog)
{
    if (!catalog->failed && !catalog->count) {
        const struct finding *cause = &catalog->first_skip;
        struct finding finding;
        struct text message = finding_start(&finding, SEVERITY_ERROR, "no-update");
        text_add(&message, "no microcode update was found%s%s", cause->code ? ": " : "",
                 cause->message);
        finding.has_offset = cause->has_offset;
        finding.offset = cause->offset;
        catalog->failed = true;
        catalog->report(catalog->context, &finding);
    }
    return !catalog->failed;
}

bool update_next_alias(const struct update *update, size_t *cursor, struct update_target *target)
{
    if (update->vendor == VENDOR_INTEL)
        return intel_file_next_alias(update, cursor, target);
    return amd_file_next_alias(update, cursor, target);
}

bool update_is_newer(enum vendor vendor, uint32_t revision, uint32_t running)
{
    if (vendor != VENDOR_INTEL)
        return revision > running;
    /* Negative revisions are pre-production and have no order: any may replace anything. */
    if ((int32_t)revision < 0)
        return revision != running;
    return (int32_t)revision > (int32_t)running;
}
