/* Walks "newc" cpio archives. The layout is in Linux's
 * Documentation/driver-api/early-userspace/buffer-format.rst. */
#include "ucode/files/cpio.h"

#include "kernel/lib/string.h"
#include "ucode/files/source.h"

enum field {
    FIELD_MODE = 1,
    FIELD_FILE_SIZE = 6,
    FIELD_PATH_SIZE = 11,
    FIELD_CHECKSUM = 12,
    FIELD_COUNT,
};

#define MAGIC_PLAIN "070701"
#define MAGIC_CHECKED "070702"
#define MAGIC_SIZE 6
#define FIELD_DIGITS 8
#define HEADER_SIZE (MAGIC_SIZE + FIELD_COUNT * FIELD_DIGITS)
#define ALIGNMENT 4
#define MODE_TYPE 0170000
#define MODE_REGULAR 0100000
#define TRAILER "TRAILER!!!"

static struct bytes rest_of(const struct cpio *cpio)
{
    return bytes_from(cpio->bytes, cpio->position);
}

static bool has_magic(struct bytes header)
{
    return source_starts_like(header, MAGIC_PLAIN, MAGIC_SIZE) ||
           source_starts_like(header, MAGIC_CHECKED, MAGIC_SIZE);
}

static bool parse_fields(struct bytes header, uint32_t fields[FIELD_COUNT])
{
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        fields[field] = 0;
        for (size_t i = 0; i < FIELD_DIGITS; i++) {
            int digit = hex_digit(bytes_u8(header, MAGIC_SIZE + field * FIELD_DIGITS + i));
            if (digit < 0)
                return false;
            fields[field] = fields[field] << 4 | (uint32_t)digit;
        }
    }
    return true;
}

/* The path's closing NUL tells a header with damaged magic from a list of hashes. */
static bool starts_archive(struct bytes bytes)
{
    uint32_t fields[FIELD_COUNT];
    if (has_magic(bytes))
        return true;
    if (!parse_fields(bytes, fields))
        return false;
    size_t size = fields[FIELD_PATH_SIZE];
    return size && bytes_hold(bytes, HEADER_SIZE, size) && !bytes_u8(bytes, HEADER_SIZE + size - 1);
}

static void skip_zeros(struct cpio *cpio)
{
    while (cpio->position < cpio->bytes.size && !cpio->bytes.data[cpio->position])
        cpio->position++;
}

static size_t padded(const struct cpio *cpio, size_t position)
{
    return cpio->start + align_up(position - cpio->start, ALIGNMENT);
}

bool cpio_detect(struct bytes bytes)
{
    struct cpio cpio = {.bytes = bytes};
    skip_zeros(&cpio);
    return starts_archive(rest_of(&cpio));
}

/* Leaves the content empty for anything but a regular file. */
static enum cpio_step read_entry(struct cpio *cpio, struct cpio_member *member)
{
    struct bytes rest = rest_of(cpio);
    uint32_t fields[FIELD_COUNT];
    if (rest.size < HEADER_SIZE)
        return CPIO_TRUNCATED;
    if (!has_magic(rest) || !parse_fields(rest, fields) || !fields[FIELD_PATH_SIZE])
        return CPIO_DAMAGED;
    struct bytes path = bytes_part(rest, HEADER_SIZE, fields[FIELD_PATH_SIZE]);
    if (!path.data)
        return CPIO_TRUNCATED;
    if (path.data[path.size - 1])
        return CPIO_DAMAGED;
    size_t content = padded(cpio, cpio->position + HEADER_SIZE + path.size);
    size_t size = fields[FIELD_FILE_SIZE];
    if (size && !bytes_hold(cpio->bytes, content, size))
        return CPIO_TRUNCATED;

    bool regular = (fields[FIELD_MODE] & MODE_TYPE) == MODE_REGULAR;
    *member = (struct cpio_member){
        .path = {path.data, strlen((const char *)path.data)},
        .content = bytes_part(cpio->bytes, content, regular ? size : 0),
        .has_checksum = source_starts_like(rest, MAGIC_CHECKED, MAGIC_SIZE),
        .checksum = fields[FIELD_CHECKSUM],
    };
    cpio->inside = strcmp((const char *)path.data, TRAILER) != 0;
    /* The next archive may follow a trailer with no padding at all. */
    size_t end = cpio->position + HEADER_SIZE + path.size;
    cpio->position = cpio->inside ? smaller(padded(cpio, content + size), cpio->bytes.size) : end;
    return CPIO_MEMBER;
}

enum cpio_step cpio_next(struct cpio *cpio, struct cpio_member *member)
{
    for (;;) {
        if (!cpio->inside) {
            skip_zeros(cpio);
            if (!starts_archive(rest_of(cpio)))
                return CPIO_END;
            cpio->start = cpio->position;
        }
        enum cpio_step step = read_entry(cpio, member);
        if (step != CPIO_MEMBER || (cpio->inside && member->content.size))
            return step;
    }
}

bool cpio_checksum_holds(const struct cpio_member *member)
{
    if (!member->has_checksum)
        return true;
    uint32_t sum = 0;
    for (size_t i = 0; i < member->content.size; i++)
        sum += member->content.data[i];
    return sum == member->checksum;
}
