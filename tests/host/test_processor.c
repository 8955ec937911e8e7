#include "kernel/cpu/processor.h"
#include "tests/support/cpuid_script.h"
#include "tests/support/no_msrs.h"
#include "tests/support/unit.h"

static struct processor processor;

static void intel(uint32_t signature, bool guest)
{
    script_begin("GenuineIntel", 0x16, 0x80000008);
    script_leaf(1, 0, (struct cpuid){.eax = signature, .ecx = guest ? BIT(31) : 0});
}

static void hypervisor(uint32_t maximum, const char name[static 12])
{
    struct cpuid answer = {.eax = maximum};
    memcpy((char *)&answer + 4, name, 12);
    script_leaf(0x40000000, 0, answer);
}

static void expect_claim(uint64_t hz, const char *source, bool nominal)
{
    struct tsc_claim claim = processor_tsc_claim();
    assert_int_equal(claim.hz, hz);
    assert_string_equal(claim.source, source);
    assert_int_equal(claim.nominal, nominal);
}

static void cache(uint32_t leaf, uint32_t subleaf, uint32_t type, uint32_t level, uint32_t users,
                  uint32_t kib)
{
    /* 16 ways of 64-byte lines make each set 1 KiB. */
    script_leaf(leaf, subleaf,
                (struct cpuid){type | level << 5 | (users - 1) << 14, 15 << 22 | 63, kib - 1, 0});
}

static void vendors_are_told_apart(void **state)
{
    (void)state;
    static const char *const names[] = {"CentaurHauls", "GenuineIntel", "AuthenticAMD",
                                        "HygonGenuine"};
    for (unsigned vendor = 0; vendor < COUNT_OF(names); vendor++) {
        script_begin(names[vendor], 1, 0);
        processor_identify(&processor);
        assert_int_equal(processor.vendor, vendor);
        assert_string_equal(processor.vendor_name, names[vendor]);
        assert_string_equal(processor.brand, "");
    }
}

static void the_brand_is_trimmed_and_may_fill_its_registers(void **state)
{
    (void)state;
    struct cpuid brand[3];
    memcpy(brand, "    A processor whose name has no NUL at its end", sizeof(brand));
    intel(0x50654, false);
    for (uint32_t i = 0; i < 3; i++)
        script_leaf(0x80000002 + i, 0, brand[i]);
    processor_identify(&processor);
    assert_string_equal(processor.brand, "A processor whose name has no NUL at its end");
    assert_int_equal(processor.signature, 0x50654);
}

static void a_hypervisor_is_named_only_in_a_guest(void **state)
{
    (void)state;
    static const struct {
        bool guest;
        uint32_t maximum;
        const char *name;
    } cases[] = {
        {false, 0x40000001, ""},
        {true, 0x40000001, "KVMKVMKVM"},
        {true, 0, "KVMKVMKVM"},
        {true, 2300, "unknown"}, /* the answer of leaf 0x16 */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        intel(0x50654, cases[i].guest);
        hypervisor(cases[i].maximum, "KVMKVMKVM\0\0");
        processor_identify(&processor);
        assert_string_equal(processor.hypervisor, cases[i].name);
    }
}

static void leaves_past_a_maximum_are_zeros(void **state)
{
    (void)state;
    static const uint32_t leaves[] = {0x16, 0x17, 0x80000008, 0x80000009};
    intel(0x50654, false);
    for (size_t i = 0; i < COUNT_OF(leaves); i++) {
        script_leaf(leaves[i], 1, (struct cpuid){.edx = 7});
        assert_int_equal(processor_leaf(leaves[i], 1).edx, i % 2 ? 0 : 7);
    }
    script_leaf(0x80000000, 0, (struct cpuid){.eax = UINT32_MAX});
    assert_int_equal(processor_leaf(0x80000008, 1).edx, 0);
}

static void families_and_models(void **state)
{
    (void)state;
    static const uint32_t cases[][3] = {
        {0x50654, 6, 0x55},     {0xF41, 0xF, 4},     {0xA10F11, 0x19, 0x11},
        {0x400F10, 0x13, 0x01}, {0x110543, 5, 0x04},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(processor_family(cases[i][0]), cases[i][1]);
        assert_int_equal(processor_model(cases[i][0]), cases[i][2]);
    }
}

static void each_better_claim_replaces_the_last(void **state)
{
    (void)state;
    intel(0x50654, true);
    expect_claim(0, "none", false);
    script_leaf(0x15, 0, (struct cpuid){2, 184, 0, 0});
    expect_claim(0, "none", false);
    script_leaf(0x16, 0, (struct cpuid){.eax = 2300});
    expect_claim(2300000000, "cpuid-16", true);
    script_leaf(0x15, 0, (struct cpuid){0, 184, 25000000, 0});
    expect_claim(2300000000, "cpuid-16", true);
    script_leaf(0x15, 0, (struct cpuid){2, 240, 38400000, 0});
    script_leaf(0x40000010, 0, (struct cpuid){.eax = 4500001});
    hypervisor(0x40000001, "VMwareVMware");
    expect_claim(4608000000, "cpuid-15", false);
    hypervisor(0x40000010, "VMwareVMware");
    expect_claim(4500001000, "hypervisor", false);
    script_leaf(1, 0, (struct cpuid){0});
    expect_claim(4608000000, "cpuid-15", false);
}

static void only_denverton_has_its_crystal_supplied_and_only_intel_is_asked(void **state)
{
    (void)state;
    intel(0x506F1, false);
    script_leaf(0x15, 0, (struct cpuid){3, 240, 0, 0});
    expect_claim(2000000000, "cpuid-15", false);

    script_begin("AuthenticAMD", 0x16, 0);
    script_leaf(0x16, 0, (struct cpuid){.eax = 2300});
    expect_claim(0, "none", false);
}

static void listed_caches_are_shared_among_the_threads_that_exist(void **state)
{
    (void)state;
    intel(0x50654, false);
    script_leaf(0x80000006, 0, (struct cpuid){.ecx = 256 << 16});
    assert_int_equal(processor_cache_sizes().last_level, 0);

    cache(4, 0, 1, 1, 2, 32);
    cache(4, 1, 2, 1, 2, 32);
    cache(4, 2, 3, 2, 2, 1024);
    cache(4, 3, 3, 3, 64, 25344);
    script_leaf(0xB, 1, (struct cpuid){6, 36, 0x201, 0});
    assert_int_equal(processor_cache_sizes().last_level, 25344 * KIB);
    assert_int_equal(processor_cache_sizes().thread_share, (16 + 512 + 704) * KIB);
}

static void amd_caches_come_from_the_list_or_else_the_summary(void **state)
{
    (void)state;
    script_begin("AuthenticAMD", 0xD, 0x8000001F);
    script_leaf(0x80000005, 0, (struct cpuid){.ecx = 64 << 24});
    script_leaf(0x80000006, 0, (struct cpuid){.ecx = 512 << 16, .edx = 12 << 18});
    script_leaf(0x80000008, 0, (struct cpuid){.ecx = 5});
    cache(0x8000001D, 0, 3, 3, 16, 32768);
    assert_int_equal(processor_cache_sizes().last_level, 6 * MIB);
    assert_int_equal(processor_cache_sizes().thread_share, (64 + 512 + 1024) * KIB);

    script_leaf(0x80000001, 0, (struct cpuid){.ecx = BIT(22)});
    assert_int_equal(processor_cache_sizes().last_level, 32 * MIB);
    assert_int_equal(processor_cache_sizes().thread_share, 2 * MIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vendors_are_told_apart),
        cmocka_unit_test(the_brand_is_trimmed_and_may_fill_its_registers),
        cmocka_unit_test(a_hypervisor_is_named_only_in_a_guest),
        cmocka_unit_test(leaves_past_a_maximum_are_zeros),
        cmocka_unit_test(families_and_models),
        cmocka_unit_test(each_better_claim_replaces_the_last),
        cmocka_unit_test(only_denverton_has_its_crystal_supplied_and_only_intel_is_asked),
        cmocka_unit_test(listed_caches_are_shared_among_the_threads_that_exist),
        cmocka_unit_test(amd_caches_come_from_the_list_or_else_the_summary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
