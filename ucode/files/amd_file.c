/* Reads AMD's containers, as Linux's microcode/amd.c and Xen's do, and patches without one. */
#include "ucode/files/source.h"

enum {
    CONTAINER_TABLE_TYPE = 4,
    CONTAINER_TABLE_SIZE = 8,
    CONTAINER_HEAD_SIZE = 12,
    ENTRY_SIGNATURE = 0,
    ENTRY_ID = 12,
    ENTRY_SIZE = 16,
    SECTION_SIZE = 4,
    SECTION_HEAD_SIZE = 8,
};

enum {
    PATCH_DATE = 0,
    PATCH_REVISION = 4,
    PATCH_FORMAT_HIGH = 9,
    PATCH_LENGTH = 10,
    PATCH_CHECK = 12, /* a checksum up to family 0x12; a minimum revision from Zen 3 */
    PATCH_BRIDGES = 16,
    PATCH_ID = 24,
    PATCH_HEADER_SIZE = 64,
};

#define CONTAINER_MAGIC 0x00414d44
#define SECTION_PATCH 1
#define FORMAT_HIGH 0x80
#define TRIAD_SIZE 28
#define PARAGRAPH_SIZE 16
#define LAST_TRIAD_FAMILY 0x12
#define FIRST_ZEN_FAMILY 0x17
#define FIRST_ZEN3_ID 0xa000
/* Each patch searches the table, so this keeps the time linear. Real ones have about 20. */
#define MOST_ENTRIES 256

/* The largest are Xen's limits; the smallest catch a bare patch that was cut. */
static const struct family_sizes {
    unsigned family;
    size_t smallest, largest;
} family_sizes[] = {
    {0x0f, 512, 2048},  {0x10, 512, 2048},    {0x11, 512, 2048},  {0x12, 512, 2048},
    {0x14, 1383, 1824}, {0x15, 2048, 4096},   {0x16, 3424, 3458}, {0x17, 3200, 3200},
    {0x19, 5568, 5568}, {0x1a, 14368, 15296},
};

static struct family_sizes sizes_of(unsigned family)
{
    for (size_t i = 0; i < COUNT_OF(family_sizes); i++) {
        if (family_sizes[i].family == family)
            return family_sizes[i];
    }
    return (struct family_sizes){family, PATCH_HEADER_SIZE, SIZE_MAX};
}

/* An equivalence ID is a signature's extended family and model, model and stepping. */
static uint32_t signature_of_id(uint16_t id)
{
    return bit_field(id, 15, 8) << 16 | 0xf00 | bit_field(id, 7, 0);
}

static uint32_t signature_of_revision(uint32_t revision)
{
    return bit_field(revision, 31, 20) << 16 | 0xf00 | bit_field(revision, 15, 8);
}

/* 0 where the header does not say. Every published patch with this field obeys it. */
static size_t stated_size(struct bytes patch, unsigned family)
{
    if (family <= LAST_TRIAD_FAMILY && bytes_u8(patch, PATCH_LENGTH))
        return PATCH_HEADER_SIZE + (size_t)bytes_u8(patch, PATCH_LENGTH) * TRIAD_SIZE;
    return family > FIRST_ZEN_FAMILY ? (size_t)bytes_u16(patch, PATCH_LENGTH) * PARAGRAPH_SIZE : 0;
}

/* Two K8 patches have revisions that would decode as a later family, so the ID must agree. */
static bool is_zen_patch(struct bytes patch)
{
    uint32_t by_revision = signature_of_revision(bytes_u32(patch, PATCH_REVISION));
    uint32_t by_id = signature_of_id(bytes_u16(patch, PATCH_ID));
    return smaller(processor_family(by_revision), processor_family(by_id)) >= FIRST_ZEN_FAMILY;
}

/* The signature that the patch's own header gives. */
static uint32_t signature_of_patch(struct bytes patch)
{
    return is_zen_patch(patch) ? signature_of_revision(bytes_u32(patch, PATCH_REVISION))
                               : signature_of_id(bytes_u16(patch, PATCH_ID));
}

static size_t largest_size(struct bytes patch, unsigned family, bool bare)
{
    size_t stated = stated_size(patch, family);
    return smaller(bare && stated ? stated : SIZE_MAX, sizes_of(family).largest);
}

static bool check_patch(const struct source *source, size_t offset, const struct update *update,
                        bool bare)
{
    struct bytes patch = update->bytes;
    unsigned family = processor_family(update->signature);
    size_t stated = stated_size(patch, family);
    size_t needed = stated ? stated : bare ? sizes_of(family).smallest : 0;
    if (patch.size < needed)
        return source_error(source, offset, "update-truncated",
                            "cut short: AMD patch 0x%x takes at least %zu bytes and has %zu",
                            update->revision, needed, patch.size);
    uint32_t checksum = bytes_u32(patch, PATCH_CHECK);
    if (family <= LAST_TRIAD_FAMILY && stated && checksum &&
        checksum != source_sum(bytes_part(patch, PATCH_HEADER_SIZE, stated - PATCH_HEADER_SIZE)))
        return source_error(source, offset, "update-checksum",
                            "damaged AMD patch 0x%x: its checksum is wrong", update->revision);
    return true;
}

/* False if the container's table names no CPU for the patch. */
static bool find_signature(struct update *update, struct bytes table)
{
    if (is_zen_patch(update->bytes) || !table.data) {
        update->signature = signature_of_patch(update->bytes);
        return true;
    }
    update->aliases = table;
    size_t cursor = 0;
    struct update_target first;
    if (!amd_file_next_alias(update, &cursor, &first))
        return false;
    update->signature = first.signature;
    return true;
}

/* A bare patch has no table. */
static bool read_patch(const struct source *source, size_t offset, struct bytes patch,
                       struct bytes table)
{
    if (patch.size < PATCH_HEADER_SIZE)
        return source_error(source, offset, "update-truncated",
                            "cut short: an AMD patch header takes %d bytes and has %zu",
                            PATCH_HEADER_SIZE, patch.size);
    struct update update = {
        .vendor = VENDOR_AMD,
        .bytes = patch,
        .revision = bytes_u32(patch, PATCH_REVISION),
        .date = bytes_u32(patch, PATCH_DATE),
        .equivalence_id = bytes_u16(patch, PATCH_ID),
    };
    if (!find_signature(&update, table)) {
        source_skip(source, offset, "patch-unlisted",
                    "AMD patch 0x%x is passed over: the container lists no CPU for ID 0x%x",
                    update.revision, update.equivalence_id);
        return true;
    }
    if (!check_patch(source, offset, &update, !table.data))
        return false;
    unsigned family = processor_family(update.signature);
    size_t largest = largest_size(patch, family, !table.data);
    if (patch.size > largest) {
        source_skip(source, offset, "update-size",
                    "AMD patch 0x%x for family 0x%x is passed over: it has %zu bytes, and at most "
                    "%zu are expected",
                    update.revision, family, patch.size, largest);
        return true;
    }
    if (bytes_u64(patch, PATCH_BRIDGES)) {
        source_skip(source, offset, "patch-chipset",
                    "AMD patch 0x%x is passed over: it is tied to a chipset", update.revision);
        return true;
    }
    if (!update.aliases.size && update.signature != signature_of_id(update.equivalence_id))
        source_report(source, SEVERITY_WARNING, offset, "patch-id",
                      "AMD patch 0x%x is for CPU 0x%x by its number but 0x%x by its ID",
                      update.revision, update.signature, signature_of_id(update.equivalence_id));
    uint32_t minimum = bytes_u32(patch, PATCH_CHECK);
    if (update.equivalence_id >= FIRST_ZEN3_ID && minimum >> 8 == update.revision >> 8)
        update.minimum = minimum;
    return source_add(source, offset, &update);
}

static bool read_table(const struct source *source, size_t *offset, struct bytes *table)
{
    struct bytes head = bytes_part(source->bytes, *offset, CONTAINER_HEAD_SIZE);
    if (!head.size)
        return source_error(source, *offset, "update-truncated",
                            "cut short inside the header of an AMD container");
    size_t size = bytes_u32(head, CONTAINER_TABLE_SIZE);
    if (bytes_u32(head, 0) != CONTAINER_MAGIC || bytes_u32(head, CONTAINER_TABLE_TYPE) ||
        size % ENTRY_SIZE || size > MOST_ENTRIES * ENTRY_SIZE)
        return source_error(source, *offset, "update-header",
                            "damaged AMD container: magic 0x%x, table type %u, table size %zu",
                            bytes_u32(head, 0), bytes_u32(head, CONTAINER_TABLE_TYPE), size);
    *table = bytes_part(source->bytes, *offset + CONTAINER_HEAD_SIZE, size);
    if (!table->data)
        return source_error(source, *offset, "update-truncated",
                            "cut short inside the equivalence table of an AMD container");
    *offset += CONTAINER_HEAD_SIZE + size;
    return true;
}

/* Also true of a section that is cut or has a damaged type, so that reading it reports that. */
static bool starts_section(struct bytes bytes)
{
    if (intel_file_detect(bytes) == DETECT_STRONG)
        return false;
    return source_starts_like(bytes, "\1\0\0\0", 4) ||
           amd_file_detect_patch(bytes_from(bytes, SECTION_HEAD_SIZE)) == DETECT_STRONG;
}

static bool read_section(const struct source *source, size_t *offset, struct bytes table)
{
    struct bytes head = bytes_part(source->bytes, *offset, SECTION_HEAD_SIZE);
    if (!head.size)
        return source_error(source, *offset, "update-truncated",
                            "cut short where an AMD container's next patch should start");
    if (bytes_u32(head, 0) != SECTION_PATCH)
        return source_error(source, *offset, "update-header",
                            "damaged AMD container: a section has type 0x%x, not 1",
                            bytes_u32(head, 0));
    size_t start = *offset + SECTION_HEAD_SIZE;
    size_t size = bytes_u32(head, SECTION_SIZE);
    if (!bytes_hold(source->bytes, start, size))
        return source_error(source, start, "update-truncated",
                            "cut short: the AMD patch takes %zu bytes and %zu are left", size,
                            source->bytes.size - start);
    *offset = start + size;
    struct bytes patch = bytes_part(source->bytes, start, size);
    /* What follows a patch that is too small is the rest of it, not stray bytes. */
    struct bytes rest = bytes_from(source->bytes, *offset);
    if (rest.size && !starts_section(rest) && amd_file_detect_container(rest) == DETECT_NONE &&
        size < sizes_of(processor_family(signature_of_patch(patch))).smallest)
        return source_error(source, start, "update-size",
                            "damaged AMD container: a patch's size, %zu, is too small", size);
    return read_patch(source, start, patch, table);
}

/* Returns the offset of the next container, or the end. Warns unless only padding lies between. */
static size_t skip_to_container(const struct source *source, size_t offset)
{
    struct bytes bytes = source->bytes;
    if (amd_file_detect_container(bytes_from(bytes, offset)) != DETECT_NONE)
        return offset;
    size_t start = source_skip_padding(bytes, offset);
    if (start == bytes.size || amd_file_detect_container(bytes_from(bytes, start)) != DETECT_NONE)
        return start;
    size_t next = start;
    while (next < bytes.size && !amd_file_is_container(bytes_from(bytes, next)))
        next++;
    source_skip(source, start, "stray-bytes",
                "%zu bytes after an AMD container are not part of it, and are passed over",
                next - start);
    return next;
}

bool amd_file_read_containers(const struct source *source)
{
    size_t offset = 0;
    do {
        struct bytes table = {0};
        if (!read_table(source, &offset, &table))
            return false;
        do {
            if (!read_section(source, &offset, table))
                return false;
        } while (starts_section(bytes_from(source->bytes, offset)));
        offset = skip_to_container(source, offset);
    } while (offset < source->bytes.size);
    return true;
}

/* A bare patch ends at its largest size if only padding or another patch follows there. */
static struct bytes first_bare_patch(struct bytes bytes)
{
    unsigned family = processor_family(signature_of_patch(bytes));
    size_t size = largest_size(bytes, family, true);
    if (size >= bytes.size || size < larger(stated_size(bytes, family), PATCH_HEADER_SIZE))
        return bytes;
    struct bytes rest = bytes_from(bytes, source_skip_padding(bytes, size));
    return !rest.size || amd_file_detect_patch(rest) != DETECT_NONE ? bytes_part(bytes, 0, size)
                                                                    : bytes;
}

bool amd_file_read_patches(const struct source *source)
{
    size_t offset = 0;
    do {
        struct bytes patch = first_bare_patch(bytes_from(source->bytes, offset));
        uint32_t date = bytes_u32(patch, PATCH_DATE);
        if (!source_is_date(date))
            return source_error(source, offset, "update-header",
                                "damaged AMD patch: 0x%x is no date", date);
        if (!read_patch(source, offset, patch, (struct bytes){0}))
            return false;
        offset = source_skip_padding(source->bytes, offset + patch.size);
    } while (offset < source->bytes.size);
    return true;
}

static bool has_table_and_patch(struct bytes bytes)
{
    size_t table = bytes_u32(bytes, CONTAINER_TABLE_SIZE);
    size_t section = CONTAINER_HEAD_SIZE + table;
    return !bytes_u32(bytes, CONTAINER_TABLE_TYPE) && table % ENTRY_SIZE == 0 &&
           bytes_u32(bytes, section) == SECTION_PATCH &&
           source_is_date(bytes_u32(bytes, section + SECTION_HEAD_SIZE + PATCH_DATE));
}

bool amd_file_is_container(struct bytes bytes)
{
    return bytes_u32(bytes, 0) == CONTAINER_MAGIC && has_table_and_patch(bytes);
}

enum detection amd_file_detect_container(struct bytes bytes)
{
    /* Either is enough, so that damage to the other is reported. */
    if (bytes_u64(bytes, 0) == CONTAINER_MAGIC || has_table_and_patch(bytes))
        return DETECT_STRONG;
    return source_starts_like(bytes, "DMA\0", 4) ? DETECT_WEAK : DETECT_NONE;
}

enum detection amd_file_detect_patch(struct bytes bytes)
{
    /* There is no magic number, so check the date, format and ID fields. */
    uint32_t date = bytes_u32(bytes, PATCH_DATE);
    uint16_t id = bytes_u16(bytes, PATCH_ID);
    bool has_date = source_is_date(date);
    bool has_format = bytes_u8(bytes, PATCH_FORMAT_HIGH) == FORMAT_HIGH;
    bool has_id = id && !bytes_u64(bytes, PATCH_BRIDGES) &&
                  bit_field(id, 15, 12) == bytes_u32(bytes, PATCH_REVISION) >> 24;
    if (has_date && has_format && has_id)
        return DETECT_STRONG;
    bool cut = has_date && bytes.size <= PATCH_FORMAT_HIGH && bit_field(date, 31, 24) <= 0x13;
    return cut || has_date + has_format + has_id == 2 ? DETECT_WEAK : DETECT_NONE;
}

bool amd_file_is_patch(struct bytes bytes)
{
    return bytes_u8(bytes, PATCH_FORMAT_HIGH) == FORMAT_HIGH && bytes.size >= PATCH_HEADER_SIZE &&
           amd_file_detect_patch(bytes) == DETECT_STRONG;
}

bool amd_file_next_alias(const struct update *update, size_t *cursor, struct update_target *target)
{
    while (bytes_hold(update->aliases, *cursor, ENTRY_SIZE)) {
        struct bytes entry = bytes_part(update->aliases, *cursor, ENTRY_SIZE);
        *cursor += ENTRY_SIZE;
        *target = (struct update_target){.signature = bytes_u32(entry, ENTRY_SIGNATURE)};
        if (target->signature && bytes_u16(entry, ENTRY_ID) == update->equivalence_id)
            return true;
    }
    return false;
}
