/* Each guard of docs/microcode.md at its edges: where it just applies, and where it just does not.
 */
#include <string.h>

#include "tests/support/unit.h"
#include "ucode/choose.h"

#define INTEL VENDOR_INTEL
#define AMD VENDOR_AMD

static const struct {
    enum vendor vendor;
    uint32_t signature, running, revision;
    const char *guard;
} edges[] = {
    {INTEL, 0x406f1, 0xb000020, 0xb000040, "erratum-bdx90"},
    {INTEL, 0x406f0, 0xb000020, 0xb000040, "none"},
    {INTEL, 0xa06d1, 0x100037f, 0x1000404, "none"},
    {INTEL, 0xa06d1, 0x1000404, 0x1000406, "erratum-gnr98"},
    {INTEL, 0xa06d0, 0x1000404, 0x1000406, "none"},
    {INTEL, 0x406e3, 0x7f, 0xd7, "none"},
    {INTEL, 0x406e3, 0x7f, 0xd8, "erratum-skylake-client"},
    {INTEL, 0x506e3, 0x7f, 0xf0, "erratum-skylake-client"},
    {INTEL, 0x506e3, 0x80, 0xf0, "none"},
    {INTEL, 0, 0, 0, "none"},
    {INTEL, 0x50654, 1, 0x2000065, "erratum-skylake-reboot"},
    {INTEL, 0x30678, 0x830, 0x838, "erratum-bay-trail"},
    {INTEL, 0x50653, 1, 0x2000065, "none"},
    {INTEL, 0x30678, 0x830, 0x837, "none"},
    {INTEL, 0x30679, 0x830, 0x838, "none"},
    {INTEL, 0xa06f3, 0x3000391, 0x30003a3, "erratum-sierra-forest"},
    {INTEL, 0xa06f3, 0x3000392, 0x30003a3, "none"},
    {INTEL, 0xa06f3, 0x3000362, 0x30003b2, "none"},
    {INTEL, 0xa06f3, 0x3000362, 0x3000382, "none"},
    {INTEL, 0xa06f2, 0x3000362, 0x30003a3, "none"},
    {INTEL, 0xa06a4, 0x28, 0x2a, "erratum-meteor-lake"},
    {INTEL, 0xa06a4, 0x28, 0x2b, "none"},
    {INTEL, 0xa06a3, 0x28, 0x2a, "none"},
    {INTEL, 0xb0671, 0x12a, 0x12f, "erratum-raptor-lake"},
    {INTEL, 0xb0671, 0x12b, 0x12f, "none"},
    {INTEL, 0xb06f2, 0x35, 0x12f, "none"},
    {INTEL, 0x206d6, 1, 0x61b, "withdrawn"},
    {INTEL, 0x906eb, 1, 0x80, "withdrawn"},
    {INTEL, 0x506e3, 0x80, 0xc2, "none"},
    {AMD, 0x100f42, 0x1000098, 0x10000db, "amd-final-revision"},
    {AMD, 0x100f42, 0x10000af, 0x10000db, "amd-final-revision"},
    {AMD, 0x100f42, 0x10000b0, 0x10000db, "none"},
    {AMD, 0x200f31, 0x1000098, 0x2000032, "none"},
    {AMD, 0x800f12, 0x8001250, 0x8001277, "none"},
    {AMD, 0x800f12, 0x8001250, 0x8001278, "amd-signature-cutoff"},
    {AMD, 0xb70f00, 0xb700031, 0xb700032, "amd-signature-cutoff"},
    {AMD, 0x406f1, 0xb000020, 0xb000040, "none"},
};

static const char *first_guard(const struct ucode_cpu *cpu, uint32_t revision, struct text *reason)
{
    const struct guard *guard =
        guard_next(NULL, cpu, &(struct update){cpu->vendor, .revision = revision}, reason);
    return guard ? guard->name : "none";
}

static void each_guard_ends_where_it_should(void **state)
{
    (void)state;
    char buffer[256];
    struct text reason = text_in(buffer, sizeof(buffer));
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        struct ucode_cpu cpu = {edges[i].vendor, edges[i].signature, .running = edges[i].running};
        const char *guard = first_guard(&cpu, edges[i].revision, &reason);
        if (strcmp(guard, edges[i].guard) != 0)
            fail_msg("0x%x from 0x%x to 0x%x meets %s, not %s", cpu.signature, cpu.running,
                     edges[i].revision, guard, edges[i].guard);
    }
}

static void a_known_cache_is_not_called_unknown(void **state)
{
    (void)state;
    char buffer[256];
    struct text reason = text_in(buffer, sizeof(buffer));
    first_guard(&(struct ucode_cpu){INTEL, 0x406f1, .cache_per_core = 3 * MIB}, 0xb000040, &reason);
    assert_non_null(strstr(buffer, "per core; update the firmware"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_guard_ends_where_it_should),
        cmocka_unit_test(a_known_cache_is_not_called_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
