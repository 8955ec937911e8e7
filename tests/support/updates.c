/* Offsets are spelled out again here, so that a slip in a parser cannot cancel itself. */
#include "tests/support/updates.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DATE 0x04022019

void blob_add(struct blob *blob, const void *data, size_t size)
{
    if (!size)
        return;
    uint8_t *grown = realloc(blob->data, blob->size + size);
    if (!grown)
        abort();
    if (data)
        memcpy(grown + blob->size, data, size);
    else
        memset(grown + blob->size, 0, size);
    *blob = (struct blob){grown, blob->size + size};
}

void blob_add_text(struct blob *blob, const char *text)
{
    blob_add(blob, text, strlen(text));
}

void blob_pad(struct blob *blob, int byte, size_t size)
{
    blob_add(blob, NULL, size);
    memset(blob->data + blob->size - size, byte, size);
}

void blob_set_u32(struct blob *blob, size_t offset, uint32_t value)
{
    if (!blob->data || offset + sizeof(value) > blob->size)
        abort();
    memcpy(blob->data + offset, &value, sizeof(value));
}

void blob_free(struct blob *blob)
{
    free(blob->data);
    *blob = (struct blob){0};
}

static uint32_t word_at(struct blob blob, size_t offset)
{
    return bytes_u32((struct bytes){blob.data, blob.size}, offset);
}

static uint32_t sum_of(struct blob blob, size_t start, size_t end)
{
    uint32_t sum = 0;
    for (size_t offset = start; offset < end; offset += 4)
        sum += word_at(blob, offset);
    return sum;
}

static void add_payload(struct blob *blob, size_t size, uint32_t seed)
{
    size_t start = blob->size;
    blob_add(blob, NULL, size);
    for (size_t i = 0; i < size; i++) {
        seed = seed * 1664525 + 1013904223;
        blob->data[start + i] = (uint8_t)(seed >> 24);
    }
}

void build_intel(struct blob *blob, struct intel_spec spec)
{
    uint32_t count = 0;
    while (count < COUNT_OF(spec.aliases) && spec.aliases[count].signature)
        count++;
    uint32_t total = spec.size ? (uint32_t)spec.size : 2048;
    uint32_t data = total - 48 - (count ? 20 + 12 * count : 0);
    uint32_t header[12] = {
        spec.type ? spec.type : 1, spec.revision, DATE, spec.signature, 0, 1, spec.platforms};
    header[7] = spec.zero_sizes ? 0 : data;
    header[8] = spec.zero_sizes ? 0 : total;
    header[10] = spec.minimum;
    size_t start = blob->size;
    blob_add(blob, header, sizeof(header));
    add_payload(blob, data, spec.signature ^ spec.revision);
    uint32_t checksum = -sum_of(*blob, start, blob->size);
    blob_set_u32(blob, start + 16, checksum);
    if (!count)
        return;

    size_t table = blob->size;
    blob_add(blob, (uint32_t[5]){count}, 20);
    for (size_t i = 0; i < count; i++) {
        struct update_target alias = spec.aliases[i];
        uint32_t sum = spec.signature + spec.platforms + checksum;
        uint32_t entry[] = {alias.signature, alias.platforms,
                            sum - alias.signature - alias.platforms};
        blob_add(blob, entry, sizeof(entry));
    }
    blob_set_u32(blob, table + 4, -sum_of(*blob, table, blob->size));
}

static uint32_t equivalence_id(uint32_t signature)
{
    return (signature >> 8 & 0xff00) | (signature & 0xff);
}

static uint32_t patch_size(struct amd_spec spec)
{
    static const uint32_t by_extended_family[16] = {
        [5] = 1568, [6] = 2592, [7] = 3458, [8] = 3200, [0xa] = 5568, [0xb] = 14368};
    uint32_t usual = by_extended_family[spec.signature >> 20 & 0xf];
    return spec.size ? spec.size : usual ? usual : 960;
}

void build_amd_patch(struct blob *blob, struct amd_spec spec)
{
    uint32_t header[8] = {
        DATE, spec.revision, 0x8004, spec.minimum, 0, 0, equivalence_id(spec.signature)};
    blob_add(blob, header, sizeof(header));
    add_payload(blob, patch_size(spec) - sizeof(header), spec.revision);
}

void build_amd_container(struct blob *blob, const struct amd_spec *specs, size_t count)
{
    size_t start = blob->size;
    blob_add(blob, (uint32_t[3]){0x00414d44}, 12);
    for (size_t i = 0; i < count; i++) {
        uint32_t id = equivalence_id(specs[i].signature);
        blob_add(blob, (uint32_t[]){specs[i].signature, 0, 0, id}, 16);
        if (specs[i].alias)
            blob_add(blob, (uint32_t[]){specs[i].alias, 0, 0, id}, 16);
    }
    blob_add(blob, NULL, 16);
    blob_set_u32(blob, start + 8, (uint32_t)(blob->size - start - 12));
    for (size_t i = 0; i < count; i++) {
        blob_add(blob, (uint32_t[]){1, patch_size(specs[i])}, 8);
        build_amd_patch(blob, specs[i]);
    }
}

void build_intel_text(struct blob *blob, struct blob binary, const char *line_end)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        abort();
    fprintf(stream, "/+++%s/\tA licence, 0x00000002.%s/---%s/*  generated.inc  */%s", line_end,
            line_end, line_end, line_end);
    for (size_t offset = 0; offset < binary.size; offset += 4)
        fprintf(stream, "0x%08x,%s", word_at(binary, offset), offset % 16 == 12 ? line_end : "\t");
    fclose(stream);
    blob_add(blob, text, size);
    free(text);
}

void build_cpio_member(struct blob *blob, const char *path, struct blob content)
{
    char header[111];
    snprintf(header, sizeof(header), "070701%08X%08X%032X%08X%032X%08X%08X", 1, 0100644, 0,
             (unsigned)content.size, 0, (unsigned)strlen(path) + 1, 0);
    blob_add_text(blob, header);
    blob_add(blob, path, strlen(path) + 1);
    blob_add(blob, NULL, -blob->size % 4);
    blob_add(blob, content.data, content.size);
    blob_add(blob, NULL, -blob->size % 4);
}

void build_cpio_trailer(struct blob *blob)
{
    build_cpio_member(blob, "TRAILER!!!", (struct blob){0});
}
