/* VMX capabilities, performance counters and controls, on CPUs that no emulator offers. */
#include "costs/controls.h"
#include "costs/counters.h"
#include "kernel/guest/vmx_support.h"
#include "tests/support/cpuid_script.h"
#include "tests/support/unit.h"

#define SKYLAKE 0x50654
#define FEATURE_CONTROL 0x3A
#define GLOBAL_CONTROL 0x38F
#define SELECT(counter) (0x186 + (counter))
#define COUNTER(counter) (0xC1 + (counter))

static struct {
    bool exists;
    uint64_t value;
} msrs[0x500];
static unsigned faults;
static bool counters_run;

static void set_msr(uint32_t msr, uint64_t value)
{
    msrs[msr].exists = true;
    msrs[msr].value = value;
}

/* A counter that is enabled gains 10 before each read. */
bool hardware_msr_read(uint32_t msr, uint64_t *value)
{
    unsigned counter = msr - COUNTER(0);
    if (counters_run && counter < 4 && msrs[SELECT(counter)].value & BIT(22) &&
        (!msrs[GLOBAL_CONTROL].exists || msrs[GLOBAL_CONTROL].value & BIT(counter)))
        msrs[msr].value = (msrs[msr].value + 10) % BIT(48);
    *value = msrs[msr].value;
    faults += !msrs[msr].exists;
    return msrs[msr].exists;
}

bool hardware_msr_write(uint32_t msr, uint64_t value)
{
    bool accepted = msrs[msr].exists && !(msr == FEATURE_CONTROL && msrs[msr].value & 1);
    if (accepted)
        msrs[msr].value = value;
    faults += !accepted;
    return accepted;
}

static void begin(uint32_t signature)
{
    memset(msrs, 0, sizeof(msrs));
    faults = 0;
    counters_run = true;
    script_begin("GenuineIntel", 0x1A, 0x80000008);
    script_leaf(1, 0, (struct cpuid){.eax = signature, .ecx = BIT(5)});
}

/* No true controls, preemption timer or secondary controls, like the first CPUs with VMX. */
static void begin_old_vmx(uint64_t feature_control)
{
    begin(0x6F6);
    set_msr(FEATURE_CONTROL, feature_control);
    const uint64_t values[] = {0x001A040000000007,
                               0x0000001F00000016,
                               0x77B9FFFE0401E172,
                               0x0003EFFF00036DFF,
                               0x00001FFF000011FF,
                               0x403C0,
                               0x80000021,
                               0xFFFFFFFF,
                               0x2000,
                               0x27FF};
    for (uint32_t i = 0; i < COUNT_OF(values); i++)
        set_msr(0x480 + i, values[i]);
}

static void begin_new_vmx(void)
{
    begin_old_vmx(5);
    set_msr(0x480, 0x00DA040000000004);
    set_msr(0x485, 0x7004C1E7);
    set_msr(0x48B, 0x005FBCFF00000000);
    set_msr(0x48C, 0x00000F0106734141);
    set_msr(0x48D, 0x0000007F00000016);
    set_msr(0x48E, 0xFFF9FFFE04006172);
    set_msr(0x48F, 0x01FFFFFF00036DFB);
    set_msr(0x490, 0x0003FFFF000011FB);
}

static void true_controls_the_timer_and_vpid_are_used_where_they_exist(void **state)
{
    (void)state;
    struct vmx_support support;
    begin_new_vmx();
    assert_null(vmx_enable(&support));
    assert_int_equal(support.revision, 4);
    assert_int_equal(support.pin_controls, 0x5F);
    assert_int_equal(support.primary_controls, 0x85006172);
    assert_int_equal(support.secondary_controls, 0x20);
    assert_int_equal(support.exit_controls, 0x43EFFB);
    assert_int_equal(support.entry_controls, 0x13FB);
    assert_int_equal(support.timer_shift, 7);
    assert_int_equal(support.cr4.ones, 0x2000);
    assert_true(support.has_timer && support.has_vpid && !faults);

    set_msr(0x48C, 0x06734141);
    set_msr(0x48F, 0x01BFFFFF00036DFB);
    assert_null(vmx_enable(&support));
    assert_false(support.has_timer || support.has_vpid);
    assert_int_equal(support.pin_controls, 0x1F);
}

static void an_old_cpu_keeps_its_default_controls_and_no_absent_msr_is_read(void **state)
{
    (void)state;
    struct vmx_support support;
    begin_old_vmx(5);
    assert_null(vmx_enable(&support));
    assert_int_equal(support.primary_controls, 0x0501E172);
    assert_int_equal(support.exit_controls, 0x3EFFF);
    assert_false(support.has_timer || support.has_vpid || faults);
}

static void feature_control_is_locked_only_if_firmware_left_it_open(void **state)
{
    (void)state;
    struct vmx_support support;
    begin_old_vmx(BIT(20));
    assert_null(vmx_enable(&support));
    assert_int_equal(msrs[FEATURE_CONTROL].value, BIT(20) | 5);
    assert_null(vmx_enable(&support));

    begin_old_vmx(3); /* VMX only inside SMX */
    assert_non_null(strstr(vmx_enable(&support), "firmware has locked VMX off"));
    assert_int_equal(faults, 0);
    msrs[FEATURE_CONTROL].exists = false;
    assert_non_null(strstr(vmx_enable(&support), "cannot be read"));
}

static void no_guest_runs_unless_every_port_access_exits(void **state)
{
    (void)state;
    const uint64_t primaries[] = {0x76B9FFFE0401E172, 0x77B9FFFE0601E172};
    for (size_t i = 0; i < COUNT_OF(primaries); i++) {
        struct vmx_support support;
        begin_old_vmx(0);
        set_msr(0x482, primaries[i]);
        assert_non_null(strstr(vmx_enable(&support), "lacks a control"));
        assert_int_equal(msrs[FEATURE_CONTROL].value, 0);
    }
}

static void begin_counters(uint32_t signature, unsigned version, unsigned count)
{
    begin(signature);
    script_leaf(0xA, 0, (struct cpuid){.eax = 0x07300000 | count << 8 | version});
    for (unsigned counter = 0; counter < count; counter++) {
        set_msr(SELECT(counter), 0);
        set_msr(COUNTER(counter), BIT(48) - 25);
    }
    if (version > 1)
        set_msr(GLOBAL_CONTROL, 0);
}

static void a_counter_of_firmware_is_left_alone_and_the_others_are_given_back(void **state)
{
    (void)state;
    struct counters counters;
    begin_counters(SKYLAKE, 4, 4);
    set_msr(SELECT(1), 0x2E);
    set_msr(GLOBAL_CONTROL, BIT(33) | BIT(2));
    counters_open(&counters);
    assert_int_equal(msrs[SELECT(0)].value, 0x430151);
    assert_int_equal(msrs[SELECT(2)].value, 0x4300C0);
    assert_int_equal(msrs[SELECT(3)].value, 0x43003C);

    set_msr(COUNTER(2), BIT(48) - 15); /* so that it wraps */
    struct counts counts = counters_since(&counters, counters_read(&counters));
    for (enum event event = 0; event < EVENT_COUNT; event++)
        assert_int_equal(counts.of[event], 10);

    counters_close(&counters);
    for (unsigned counter = 0; counter < 4; counter++)
        assert_int_equal(msrs[SELECT(counter)].value, counter == 1 ? 0x2E : 0);
    assert_int_equal(msrs[GLOBAL_CONTROL].value, BIT(33) | BIT(2));
    assert_int_equal(faults, 0);
}

static void expect_counted(bool misses, bool instructions, bool cycles)
{
    struct counters counters;
    counters_open(&counters);
    assert_int_equal(!counters.missing[EVENT_L1D_MISSES], misses);
    assert_int_equal(!counters.missing[EVENT_INSTRUCTIONS], instructions);
    assert_int_equal(!counters.missing[EVENT_CYCLES], cycles);
    counters_close(&counters);
    assert_int_equal(faults, 0);
}

static void make_hybrid(unsigned core_type)
{
    script_leaf(7, 0, (struct cpuid){.edx = BIT(15)});
    script_leaf(0x1A, 0, (struct cpuid){.eax = core_type << 24});
}

static void only_events_that_the_cpu_has_are_counted(void **state)
{
    (void)state;
    begin_counters(0x6F6, 1, 2);
    expect_counted(false, true, true);

    begin_counters(0x106A5, 3, 4); /* Nehalem counts L1D events on its first two alone. */
    expect_counted(true, true, true);
    set_msr(SELECT(0), BIT(22));
    set_msr(SELECT(1), BIT(22));
    expect_counted(false, true, true);

    begin_counters(0x90672, 5, 4);
    make_hybrid(0x40);
    expect_counted(true, true, true);
    make_hybrid(0x20);
    expect_counted(false, true, true);

    begin_counters(SKYLAKE, 4, 4);
    script_leaf(0xA, 0, (struct cpuid){.eax = 0x07300404, .ebx = BIT(0)});
    expect_counted(true, true, false);
    counters_run = false;
    expect_counted(false, false, false);
    begin_counters(SKYLAKE, 0, 0);
    expect_counted(false, false, false);
}

static void immunity_comes_from_vendor_model_or_rdcl_no(void **state)
{
    (void)state;
    begin(SKYLAKE);
    assert_null(controls_read().immunity);
    assert_int_equal(faults, 0);
    script_leaf(7, 0, (struct cpuid){.edx = BIT(29)});
    set_msr(0x10A, 0xC04);
    assert_null(controls_read().immunity);
    set_msr(0x10A, 0x2B);
    assert_non_null(controls_read().immunity);

    begin(0x506F1); /* Denverton */
    assert_non_null(controls_read().immunity);

    script_begin("AuthenticAMD", 0xD, 0x80000021);
    assert_false(controls_read().ibpb || controls_read().verw == VERW_CLEARS);
    script_leaf(0x80000008, 0, (struct cpuid){.ebx = BIT(12)});
    script_leaf(0x80000021, 0, (struct cpuid){.eax = BIT(5)});
    struct controls amd = controls_read();
    assert_true(amd.immunity && amd.ibpb && amd.verw == VERW_CLEARS && !amd.flush_msr);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(true_controls_the_timer_and_vpid_are_used_where_they_exist),
        cmocka_unit_test(an_old_cpu_keeps_its_default_controls_and_no_absent_msr_is_read),
        cmocka_unit_test(feature_control_is_locked_only_if_firmware_left_it_open),
        cmocka_unit_test(no_guest_runs_unless_every_port_access_exits),
        cmocka_unit_test(a_counter_of_firmware_is_left_alone_and_the_others_are_given_back),
        cmocka_unit_test(only_events_that_the_cpu_has_are_counted),
        cmocka_unit_test(immunity_comes_from_vendor_model_or_rdcl_no),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
