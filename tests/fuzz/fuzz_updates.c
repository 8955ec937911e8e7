/* The input is a CPU and a request, then a microcode file in any format. */
#include <assert.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tests/support/catalog_fixture.h"
#include "ucode/choose.h"
#include "ucode/files/source.h"

struct question {
    uint32_t signature;
    uint32_t running;
    uint32_t revision;
    uint8_t platform;
    uint8_t cache_mib;
    uint16_t flags;
};

enum {
    FLAG_AMD = 1,
    FLAG_HAS_REVISION = 2,
    FLAG_RELOAD = 4,
    FLAG_FORCE = 8,
    FLAG_MEND = 16,
};

/* Makes a first Intel update's checksum right, so that a mutated header reaches the choice. */
static void mend_checksum(struct blob *file)
{
    struct bytes whole = {file->data, file->size};
    size_t data_size = bytes_u32(whole, 28);
    struct bytes summed = bytes_part(whole, 0, 48 + (data_size ? data_size : 2000));
    if (summed.size)
        blob_set_u32(file, 16, bytes_u32(whole, 16) - source_sum(summed));
}

static size_t count_errors(const struct finding *findings, size_t count)
{
    size_t errors = 0;
    for (size_t i = 0; i < count; i++) {
        size_t length = strnlen(findings[i].message, sizeof(findings[i].message));
        assert(findings[i].code && length > 0);
        assert(length < sizeof(findings[i].message) - 1); /* nothing was cut off */
        errors += findings[i].severity == SEVERITY_ERROR;
    }
    return errors;
}

static void check_choice(const struct catalog *catalog, struct question question)
{
    struct ucode_cpu cpu = {question.flags & FLAG_AMD ? VENDOR_AMD : VENDOR_INTEL,
                            question.signature, question.platform, question.running,
                            question.cache_mib * MIB};
    struct choice_request request = {question.flags & FLAG_HAS_REVISION, question.revision,
                                     question.flags & FLAG_RELOAD, question.flags & FLAG_FORCE};
    struct choice choice;
    choose_update(catalog, &cpu, &request, &choice);

    bool failed = choice.decision == DECISION_NO_MATCH || choice.decision == DECISION_REFUSED;
    assert(choice.finding_count < COUNT_OF(choice.findings));
    assert(failed == (count_errors(choice.findings, choice.finding_count) > 0));
    assert((choice.decision == DECISION_NO_MATCH) == !choice.update);
    if (!choice.update)
        return;
    uint32_t revision = choice.update->revision;
    assert(update_fits(choice.update, &cpu));
    assert(!request.has_revision || revision == request.revision);
    if (choice.decision == DECISION_RELOAD)
        assert(request.reload && revision == cpu.running);
    if (choice.decision == DECISION_UPGRADE) {
        assert(update_is_newer(cpu.vendor, revision, cpu.running));
        assert(request.force || !choice.update->irregular_size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct question question;
    if (size < sizeof(question))
        return 0;
    memcpy(&question, data, sizeof(question));
    struct blob file = {0};
    blob_add(&file, data + sizeof(question), size - sizeof(question));
    if (question.flags & FLAG_MEND)
        mend_checksum(&file);

    static struct fixture fixture;
    fixture_open(&fixture);
    const uint8_t *copy = fixture_add(&fixture, "input", file);
    bool valid = catalog_close(&fixture.catalog);
    assert(count_errors(fixture.findings, fixture.finding_count) == !valid);
    for (const struct update *update = fixture.catalog.first; update; update = update->next) {
        struct bytes bytes = update->bytes;
        assert(bytes.data >= copy && bytes.data + bytes.size <= copy + file.size);
    }
    if (valid)
        check_choice(&fixture.catalog, question);
    fixture_free(&fixture);
    blob_free(&file);
    return 0;
}

static void seed(struct question question, struct blob file)
{
    struct blob input = {0};
    blob_add(&input, &question, sizeof(question));
    blob_add(&input, file.data, file.size);
    fuzz_seed(input.data, input.size);
    blob_free(&input);
}

/* Seeds the file alone and in an archive, and frees it. */
static void seed_wrapped(struct question question, struct blob *file)
{
    seed(question, *file);
    question.flags &= ~FLAG_MEND;
    struct blob archive = {0};
    build_cpio_member(&archive, "kernel/x86/microcode/a.bin", *file);
    build_cpio_trailer(&archive);
    seed(question, archive);
    blob_add_text(&archive, "\x1f\x8b\x08");
    seed(question, archive);
    blob_free(&archive);
    blob_free(file);
}

void fuzz_seeds(void)
{
    static const struct intel_spec intel[] = {
        {0x406f1, 0xef, 0xb000040, .size = 64},
        {0xa06d1, 0x95, 0x1000434, 0x1000405, .size = 1024},
        {0x506e3, 0x37, 0xd8, .size = 128, .aliases = {{0x406e3, 0xc0}, {0x30678, 1}}},
        {0x50654, 0xb7, 0x2000065, .size = 1024},
        {0x650, 0, 0xffff0010, .zero_sizes = true},
    };
    static const struct amd_spec amd[] = {
        {0xa00f11, 0xa0011d5, .size = 64},
        {0xa00f11, 0xa0011de, 0xa0011d9, .size = 65},
        {0x100f42, 0x10000db, .size = 512, .alias = 0x100f52},
    };
    struct blob file = {0};
    for (size_t i = 0; i < COUNT_OF(intel); i++) {
        struct intel_spec older = intel[i];
        older.revision -= 0x2f;
        build_intel(&file, intel[i]);
        build_intel(&file, older);
        seed_wrapped((struct question){older.signature, 1, older.revision, .flags = FLAG_MEND},
                     &file);
    }

    struct blob text = {0};
    struct question broadwell = {0x406f1, 0xb000017, .flags = FLAG_FORCE};
    build_intel(&file, intel[0]);
    build_intel_text(&text, file, "\r\n");
    blob_free(&file);
    for (size_t i = 0; i < text.size; i++)
        blob_add(&file, (uint8_t[]){text.data[i], 0}, 2);
    seed_wrapped(broadwell, &file);
    seed_wrapped(broadwell, &text);

    build_amd_container(&file, amd, 2);
    blob_add_text(&file, "\xff\xffRead me.\n");
    build_amd_container(&file, amd + 2, 1);
    seed_wrapped((struct question){0xa00f11, 0xa0011d1, .flags = FLAG_AMD}, &file);
    build_amd_patch(&file, amd[2]);
    seed_wrapped((struct question){0x100f42, 0x1000098, .flags = FLAG_AMD}, &file);
}
