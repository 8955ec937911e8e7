/* The magic numbers of compressed data and of archives other than cpio. */
#include "ucode/files/packing.h"

#include "kernel/lib/string.h"

#define MAGIC(text) sizeof(text) - 1, text

static const struct packing packings[] = {
    {"gzip", true, 0, MAGIC("\x1f\x8b")},
    {"xz", true, 0, MAGIC("\3757zXZ\0")},
    {"zstd", true, 0, MAGIC("\x28\xb5\x2f\xfd")},
    {"zstd", true, 0, MAGIC("\x50\x2a\x4d\x18")}, /* the skippable frame that pzstd starts with */
    {"bzip2", true, 0, MAGIC("BZh")},
    {"lz4", true, 0, MAGIC("\x04\x22\x4d\x18")},
    {"lz4", true, 0, MAGIC("\x02\x21\x4c\x18")}, /* the legacy frame, which initrds use */
    {"lzma", true, 0, MAGIC("\x5d\0\0")},
    {"lzo", true, 0, MAGIC("\x89LZO")},
    {"zip", false, 0, MAGIC("PK\3\4")},
    {"tar", false, 257, MAGIC("ustar")},
    {"deb", false, 0, MAGIC("!<arch>\ndebian")},
    {"rpm", false, 0, MAGIC("\xed\xab\xee\xdb")},
    {"non-newc cpio", false, 0, MAGIC("070707")},
    {"non-newc cpio", false, 0, MAGIC("\xc7\x71")},
};

const struct packing *packing_of(struct bytes bytes)
{
    for (size_t i = 0; i < COUNT_OF(packings); i++) {
        struct bytes found = bytes_part(bytes, packings[i].offset, packings[i].size);
        if (found.size && memcmp(found.data, packings[i].magic, found.size) == 0)
            return &packings[i];
    }
    return NULL;
}
