/* Reads Intel's binary format: updates laid end to end (SDM volume 3, "Microcode Update"). */
#include "ucode/files/source.h"

enum {
    HEADER_TYPE = 0,
    HEADER_REVISION = 4,
    HEADER_DATE = 8,
    HEADER_SIGNATURE = 12,
    HEADER_CHECKSUM = 16,
    HEADER_LOADER = 20,
    HEADER_PLATFORMS = 24,
    HEADER_DATA_SIZE = 28,
    HEADER_TOTAL_SIZE = 32,
    HEADER_MINIMUM = 40,
    HEADER_SIZE = 48,
};

enum {
    TABLE_COUNT = 0,
    TABLE_HEAD_SIZE = 20,
    ENTRY_SIGNATURE = 0,
    ENTRY_PLATFORMS = 4,
    ENTRY_SIZE = 12,
};

#define TYPE_MICROCODE 1
#define TYPE_IN_FIELD_SCAN 2
#define LOADER_VERSION 1
#define DEFAULT_DATA_SIZE 2000
#define SIZE_UNIT 1024
#define SIGNATURE_RESERVED 0xF000C000
/* The radio and network firmware in linux-firmware has two at most. */
#define MARKS_OF_A_DAMAGED_HEADER 3

struct sizes {
    size_t signed_part; /* header and data, which the main checksum covers */
    size_t total;
};

static struct sizes stated_sizes(struct bytes header)
{
    size_t data = bytes_u32(header, HEADER_DATA_SIZE);
    if (!data)
        return (struct sizes){HEADER_SIZE + DEFAULT_DATA_SIZE, HEADER_SIZE + DEFAULT_DATA_SIZE};
    return (struct sizes){HEADER_SIZE + data, bytes_u32(header, HEADER_TOTAL_SIZE)};
}

static bool sizes_agree(struct sizes sizes)
{
    return sizes.signed_part % 4 == 0 && sizes.total % 4 == 0 && sizes.total >= sizes.signed_part;
}

/* Of family 5, 6 or 0xF, with CPUID's reserved bits clear. */
static bool is_signature(uint32_t signature)
{
    unsigned family = bit_field(signature, 11, 8);
    return !(signature & SIGNATURE_RESERVED) && (family == 5 || family == 6 || family == 0xF);
}

/* How many of six marks of a header the bytes have. */
static unsigned count_marks(struct bytes bytes)
{
    struct sizes sizes = stated_sizes(bytes);
    bool states_sizes = bytes_u32(bytes, HEADER_DATA_SIZE);
    return (bytes_u32(bytes, HEADER_TYPE) == TYPE_MICROCODE) +
           source_is_date(bytes_u32(bytes, HEADER_DATE)) +
           is_signature(bytes_u32(bytes, HEADER_SIGNATURE)) +
           (bytes_u32(bytes, HEADER_LOADER) == LOADER_VERSION) +
           (states_sizes && sizes_agree(sizes) && sizes.total % SIZE_UNIT == 0) +
           (sizes.total == bytes.size);
}

/* There is no magic number, and much other firmware starts with a 1 too. */
enum detection intel_file_detect(struct bytes bytes)
{
    /* The type is left out of this, so that damage to it does not pass for another kind of file. */
    if (bytes_u32(bytes, HEADER_LOADER) == LOADER_VERSION &&
        source_is_date(bytes_u32(bytes, HEADER_DATE)) && sizes_agree(stated_sizes(bytes)))
        return DETECT_STRONG;
    bool is_cut =
        bytes.size < HEADER_SIZE && source_starts_like(bytes, "\1\0\0\0", 4) &&
        (!bytes_hold(bytes, HEADER_DATE, 4) || source_is_date(bytes_u32(bytes, HEADER_DATE)));
    return is_cut || count_marks(bytes) >= MARKS_OF_A_DAMAGED_HEADER ? DETECT_WEAK : DETECT_NONE;
}

static bool check_header(const struct source *source, size_t offset, struct bytes rest)
{
    if (rest.size < HEADER_SIZE)
        return source_error(source, offset, "update-truncated",
                            "cut short: an Intel header takes %d bytes and %zu are left",
                            HEADER_SIZE, rest.size);
    uint32_t type = bytes_u32(rest, HEADER_TYPE);
    if (type != TYPE_MICROCODE && type != TYPE_IN_FIELD_SCAN)
        return source_error(source, offset, "update-header",
                            "damaged Intel header: its type is 0x%x, not 1", type);
    uint32_t loader = bytes_u32(rest, HEADER_LOADER);
    if (loader != LOADER_VERSION)
        return source_error(source, offset, "update-header",
                            "damaged Intel header: its loader version is 0x%x, not 1", loader);
    struct sizes sizes = stated_sizes(rest);
    if (!sizes_agree(sizes))
        return source_error(source, offset, "update-size",
                            "damaged Intel header: data size %zu and total size %zu do not agree",
                            sizes.signed_part - HEADER_SIZE, sizes.total);
    if (sizes.total > rest.size)
        return source_error(source, offset, "update-truncated",
                            "cut short: the Intel update takes %zu bytes and %zu are left",
                            sizes.total, rest.size);
    return true;
}

static bool check_table(const struct source *source, size_t offset, struct bytes table,
                        struct bytes header)
{
    size_t count = bytes_u32(table, TABLE_COUNT);
    if (table.size != TABLE_HEAD_SIZE + count * ENTRY_SIZE)
        return source_error(source, offset, "extended-size",
                            "damaged extended signature table: %zu entries do not fill %zu bytes",
                            count, table.size);
    /* Entries come first, since a bad one spoils the table's sum too and has the better offset. */
    uint32_t expected = bytes_u32(header, HEADER_SIGNATURE) + bytes_u32(header, HEADER_PLATFORMS) +
                        bytes_u32(header, HEADER_CHECKSUM);
    for (size_t entry = TABLE_HEAD_SIZE; entry < table.size; entry += ENTRY_SIZE) {
        if (source_sum(bytes_part(table, entry, ENTRY_SIZE)) != expected)
            return source_error(source, offset + entry, "extended-checksum",
                                "damaged extended signature 0x%x: its checksum is wrong",
                                bytes_u32(table, entry + ENTRY_SIGNATURE));
    }
    if (source_sum(table))
        return source_error(source, offset, "extended-checksum",
                            "damaged extended signature table: its checksum is wrong");
    return true;
}

static bool read_update(const struct source *source, size_t offset, struct bytes bytes)
{
    struct update update = {
        .vendor = VENDOR_INTEL,
        .bytes = bytes,
        .signature = bytes_u32(bytes, HEADER_SIGNATURE),
        .platforms = bytes_u32(bytes, HEADER_PLATFORMS),
        .revision = bytes_u32(bytes, HEADER_REVISION),
        .date = bytes_u32(bytes, HEADER_DATE),
        .minimum = bytes_u32(bytes, HEADER_MINIMUM),
        .irregular_size = bytes.size % SIZE_UNIT != 0,
    };
    size_t signed_part = stated_sizes(bytes).signed_part;
    uint32_t sum = source_sum(bytes_part(bytes, 0, signed_part));
    if (sum)
        return source_error(source, offset, "update-checksum",
                            "damaged Intel update (signature 0x%x, revision 0x%x): wrong checksum, "
                            "its %zu bytes sum to 0x%x, not 0",
                            update.signature, update.revision, signed_part, sum);
    struct bytes table = bytes_from(bytes, signed_part);
    if (table.size) {
        if (!check_table(source, offset + signed_part, table, bytes))
            return false;
        update.aliases = bytes_from(table, TABLE_HEAD_SIZE);
    }
    if (bytes_u32(bytes, HEADER_TYPE) == TYPE_IN_FIELD_SCAN) {
        source_skip(source, offset, "in-field-scan",
                    "an In-Field Scan test image (header type 2) is not microcode");
        return true;
    }
    if (update.irregular_size)
        source_report(source, SEVERITY_WARNING, offset, "irregular-size",
                      "size %zu is not a multiple of %d, so revision 0x%x loads only with force=on",
                      bytes.size, SIZE_UNIT, update.revision);
    return source_add(source, offset, &update);
}

bool intel_file_read(const struct source *source)
{
    size_t offset = 0;
    do {
        struct bytes rest = bytes_from(source->bytes, offset);
        if (!check_header(source, offset, rest))
            return false;
        size_t size = stated_sizes(rest).total;
        if (!read_update(source, offset, bytes_part(rest, 0, size)))
            return false;
        offset += size;
        /* A header whose type was wiped is damage, not padding. */
        if (intel_file_detect(bytes_from(source->bytes, offset)) != DETECT_STRONG)
            offset = source_skip_padding(source->bytes, offset);
    } while (offset < source->bytes.size);
    return true;
}

bool intel_file_next_alias(const struct update *update, size_t *cursor,
                           struct update_target *target)
{
    struct bytes entry = bytes_part(update->aliases, *cursor, ENTRY_SIZE);
    if (!entry.size)
        return false;
    *cursor += ENTRY_SIZE;
    target->signature = bytes_u32(entry, ENTRY_SIGNATURE);
    target->platforms = bytes_u32(entry, ENTRY_PLATFORMS);
    return true;
}
