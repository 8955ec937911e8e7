#include "smp/topology.h"
#include "tests/support/cpuid_script.h"
#include "tests/support/no_msrs.h"
#include "tests/support/unit.h"

enum {
    THREAD = 1,
    CORE = 2,
    MODULE = 3,
    DIE = 5,
    DIE_GROUP = 6,
};

static uint32_t apic_id;

static void begin(const char *vendor, uint32_t maximum, uint32_t signature, uint32_t id,
                  uint32_t package_ids)
{
    apic_id = id;
    script_begin(vendor, maximum, vendor[0] == 'G' ? 0x80000008 : 0x80000028);
    script_leaf(1, 0, (struct cpuid){signature, id << 24 | package_ids << 16, 0, BIT(28)});
}

static void intel(uint32_t maximum, uint32_t id, uint32_t package_ids)
{
    begin("GenuineIntel", maximum, 0x50654, id, package_ids);
}

static void level(uint32_t leaf, uint32_t subleaf, uint32_t type, uint32_t shift, uint32_t count)
{
    script_leaf(leaf, subleaf, (struct cpuid){shift, count, type << 8 | subleaf, apic_id});
}

static void old_amd(uint32_t sizes, uint32_t extended_id, uint32_t group)
{
    script_leaf(0x80000001, 0, (struct cpuid){.ecx = group ? BIT(22) : 0});
    script_leaf(0x80000008, 0, (struct cpuid){.ecx = sizes});
    script_leaf(0x8000001E, 0, (struct cpuid){.eax = extended_id, .ebx = (group - 1) << 8});
}

static void expect_place(uint32_t package, uint32_t core, uint32_t thread)
{
    struct topology found = topology_read();
    assert_int_equal(found.package, package);
    assert_int_equal(found.core, core);
    assert_int_equal(found.thread, thread);
}

/* QEMU's -smp 6,sockets=2,cores=3 has IDs 0, 1, 2, 4, 5 and 6. */
static void ids_are_sparse_and_32_bits_wide(void **state)
{
    (void)state;
    intel(0xD, 6, 3);
    level(0xB, 0, THREAD, 0, 1);
    level(0xB, 1, CORE, 2, 3);
    expect_place(1, 2, 0);

    intel(0xD, 0xFEDC0185, 128);
    level(0xB, 0, THREAD, 1, 2);
    level(0xB, 1, CORE, 7, 112);
    expect_place(0xFEDC0185 >> 7, 2, 1);
}

static void the_last_level_ends_the_package_and_unlisted_levels_take_the_key_below(void **state)
{
    (void)state;
    intel(0x1F, 0x7FF, 255);
    level(0xB, 0, THREAD, 0, 1);
    level(0x1F, 0, THREAD, 1, 2);
    level(0x1F, 1, CORE, 3, 8);
    level(0x1F, 2, MODULE, 6, 64);
    level(0x1F, 3, DIE, 8, 256);
    level(0x1F, 4, DIE_GROUP, 9, 512);
    expect_place(3, 255, 1);
    const uint32_t keys[LEVEL_COUNT] = {0x7FE, 0x7F8, 0x7F8, 0x7C0, 0x600, 0};
    struct topology found = topology_read();
    assert_memory_equal(found.key, keys, sizeof(keys));
}

static void a_leaf_past_the_maximum_or_without_a_count_is_absent(void **state)
{
    (void)state;
    for (uint32_t maximum = 0x1E; maximum <= 0x1F; maximum++) {
        intel(maximum, 19, 16);
        level(0x1F, 0, THREAD, 0, maximum < 0x1F);
        level(0xB, 0, THREAD, 1, 2);
        level(0xB, 1, CORE, 4, 12);
        expect_place(1, 1, 1);
    }
}

static void two_threads_with_a_shift_of_0_are_still_siblings(void **state)
{
    (void)state;
    intel(0xD, 19, 16);
    level(0xB, 0, THREAD, 0, 2);
    level(0xB, 1, CORE, 4, 12);
    expect_place(1, 1, 1);
}

static void a_list_of_levels_without_an_end_is_cut(void **state)
{
    (void)state;
    intel(0xD, 5, 1);
    for (uint32_t subleaf = 0; subleaf < 40; subleaf++)
        level(0xB, subleaf, subleaf ? CORE : THREAD, subleaf ? 31 : 1, 2);
    expect_place(0, 2, 1);
}

/* The shapes are packages:cores:threads. */
static void bochs_leaves_out_levels_and_thread_bits(void **state)
{
    (void)state;
    intel(0x16, 5, 4); /* 2:4:1 */
    level(0xB, 0, CORE, 2, 4);
    level(0xB, 1, 0, 1, 2);
    expect_place(1, 1, 0);

    intel(0x16, 3, 2); /* 2:1:2 */
    level(0xB, 0, THREAD, 1, 2);
    level(0xB, 1, 0, 1, 2);
    expect_place(1, 0, 1);

    intel(0x16, 3, 1); /* 4:1:1 */
    level(0xB, 0, 0, 2, 4);
    script_leaf(4, 0, (struct cpuid){.eax = 7u << 26});
    expect_place(3, 0, 0);

    /* 1:7:2; its versions differ in what they count. */
    for (uint32_t count = 7; count <= 14; count += 7) {
        intel(0x16, 13, 14);
        level(0xB, 0, THREAD, 1, 2);
        level(0xB, 1, CORE, 3, count);
        expect_place(0, 6, 1);
    }
}

static void amd_complexes_and_dies_are_not_mistaken_for_bochs(void **state)
{
    (void)state;
    begin("AuthenticAMD", 0x10, 0xB40F40, 0x33, 32);
    level(0x80000026, 0, 1, 1, 2);
    level(0x80000026, 1, 2, 4, 16);
    level(0x80000026, 2, 3, 4, 16);
    level(0x80000026, 3, 4, 5, 32);
    expect_place(1, 9, 1);
    assert_int_equal(topology_read().key[LEVEL_TILE], 0x30);
    assert_int_equal(topology_read().key[LEVEL_DIE], 0x30);
}

static void old_intel_takes_threads_from_leaves_1_and_4(void **state)
{
    (void)state;
    intel(0xA, 7, 4);
    script_leaf(4, 0, (struct cpuid){.eax = 1u << 26});
    expect_place(1, 1, 1);
    script_leaf(4, 0, (struct cpuid){.eax = 3u << 26});
    expect_place(1, 3, 0);
    script_leaf(1, 0, (struct cpuid){.ebx = 7 << 24 | 4 << 16});
    expect_place(7, 0, 0);
}

static void hidden_leaves_make_a_package_one_core(void **state)
{
    (void)state;
    intel(2, 7, 4);
    script_leaf(4, 0, (struct cpuid){.eax = 3u << 26});
    expect_place(1, 0, 3);
}

static void old_amd_has_siblings_in_family_0x15_and_from_zen_on(void **state)
{
    (void)state;
    begin("AuthenticAMD", 1, 0x20F12, 3, 2);
    old_amd(1, 0, 0);
    expect_place(1, 1, 0);

    begin("AuthenticAMD", 0xD, 0x600F12, 0x23, 16);
    old_amd(0x500F, 0x43, 2);
    expect_place(1, 1, 1);
    old_amd(0x500F, 0, 0);
    expect_place(1, 1, 1);
    old_amd(0x500F, 0x43, 1);
    expect_place(1, 3, 0);

    begin("AuthenticAMD", 0xD, 0x700F01, 3, 4);
    old_amd(0x3003, 3, 4);
    expect_place(0, 3, 0);
    assert_int_equal(topology_read().key[LEVEL_MODULE], 0);

    begin("AuthenticAMD", 0xD, 0x800F12, 0x143, 48);
    old_amd(0x602F, 0x143, 2);
    expect_place(5, 1, 1);

    /* Bochs gives 0 for the long ID of every CPU. */
    begin("AuthenticAMD", 0xD, 0x800F11, 3, 4);
    old_amd(0x4003, 0, 2);
    expect_place(0, 1, 1);
}

static void early_hygon_sockets_begin_at_bit_6(void **state)
{
    (void)state;
    begin("HygonGenuine", 0xD, 0x900F01, 0x53, 16);
    old_amd(0x400F, 0x53, 2);
    expect_place(1, 9, 1);

    begin("HygonGenuine", 0xD, 0x900F41, 0x53, 16);
    old_amd(0x400F, 0x53, 2);
    expect_place(5, 1, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_sparse_and_32_bits_wide),
        cmocka_unit_test(the_last_level_ends_the_package_and_unlisted_levels_take_the_key_below),
        cmocka_unit_test(a_leaf_past_the_maximum_or_without_a_count_is_absent),
        cmocka_unit_test(two_threads_with_a_shift_of_0_are_still_siblings),
        cmocka_unit_test(a_list_of_levels_without_an_end_is_cut),
        cmocka_unit_test(bochs_leaves_out_levels_and_thread_bits),
        cmocka_unit_test(amd_complexes_and_dies_are_not_mistaken_for_bochs),
        cmocka_unit_test(old_intel_takes_threads_from_leaves_1_and_4),
        cmocka_unit_test(hidden_leaves_make_a_package_one_core),
        cmocka_unit_test(old_amd_has_siblings_in_family_0x15_and_from_zen_on),
        cmocka_unit_test(early_hygon_sockets_begin_at_bit_6),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
