/* Builds well-formed microcode files around meaningless payloads. */
#pragma once

#include "ucode/files/catalog.h"

/* A file on the heap. Start from {0}; every builder appends to it. */
struct blob {
    uint8_t *data;
    size_t size;
};

struct intel_spec {
    uint32_t signature;
    uint32_t platforms;
    uint32_t revision;
    uint32_t minimum;
    size_t size;     /* in all; 0 for 2048 */
    uint32_t type;   /* 0 for 1, which is microcode */
    bool zero_sizes; /* the oldest form, whose header leaves its 2048 bytes unstated */
    struct update_target aliases[4]; /* the extended table, up to the first signature of 0 */
};

struct amd_spec {
    uint32_t signature;
    uint32_t revision; /* from family 0x17 on, its upper 24 bits must spell the signature */
    uint32_t minimum;
    uint32_t size;  /* 0 for the family's usual size */
    uint32_t alias; /* a second signature for the container's table, or 0 */
};

void build_intel(struct blob *blob, struct intel_spec spec);
void build_amd_patch(struct blob *blob, struct amd_spec spec);
void build_amd_container(struct blob *blob, const struct amd_spec *specs, size_t count);
/* Intel's text form of `binary`. */
void build_intel_text(struct blob *blob, struct blob binary, const char *line_end);
/* Padding counts from the blob's start, so build each archive in a blob of its own. */
void build_cpio_member(struct blob *blob, const char *path, struct blob content);
void build_cpio_trailer(struct blob *blob);

/* Appends zeros if `data` is NULL. The allocation is exact, so that ASan sees any overrun. */
void blob_add(struct blob *blob, const void *data, size_t size);
void blob_add_text(struct blob *blob, const char *text);
void blob_pad(struct blob *blob, int byte, size_t size);
void blob_set_u32(struct blob *blob, size_t offset, uint32_t value);
void blob_free(struct blob *blob);
