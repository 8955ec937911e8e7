/* Reads the VMX capability MSRs, and chooses the controls. */
#include "kernel/guest/vmx_support.h"
#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/bytes.h"

#define CPUID_1_ECX_VMX BIT(5)
#define FEATURE_LOCKED BIT(0)
#define FEATURE_VMX_OUTSIDE_SMX BIT(2)
#define BASIC_TRUE_CONTROLS BIT(55)
#define INVVPID_OF_ALL_CONTEXTS (BIT(32) | BIT(42))

#define PIN_INTERRUPT_EXITS BIT(0)
#define PIN_NMI_EXITS BIT(3)
#define PIN_TIMER BIT(6)
#define PRIMARY_HLT_EXITS BIT(7)
#define PRIMARY_ALL_PORTS_EXIT BIT(24)
#define PRIMARY_PORT_BITMAPS BIT(25)
#define PRIMARY_SECONDARY BIT(31)
#define SECONDARY_VPID BIT(5)
#define EXIT_64_BIT_HOST BIT(9)
#define EXIT_ACKNOWLEDGES BIT(15)
#define EXIT_SAVES_TIMER BIT(22)
#define ENTRY_64_BIT_GUEST BIT(9)

enum {
    /* From each of the four control MSRs to the one that tells which bits may really be 0. */
    TO_TRUE_MSR = 0xC,
};

/* An MSR that faults allows nothing. */
static struct fixed_bits read_controls(uint32_t msr)
{
    uint64_t value = hardware_msr_value(msr);
    return (struct fixed_bits){(uint32_t)value, value >> 32};
}

static bool allows(struct fixed_bits bits, uint64_t wanted)
{
    return (bits.allowed & wanted) == wanted;
}

static bool set_controls(uint32_t *controls, struct fixed_bits bits, uint64_t wanted)
{
    *controls = (uint32_t)(bits.ones | wanted);
    return allows(bits, wanted);
}

static bool choose_controls(struct vmx_support *support, uint64_t basic)
{
    uint32_t offset = basic & BASIC_TRUE_CONTROLS ? TO_TRUE_MSR : 0;
    struct fixed_bits pin = read_controls(MSR_VMX_PIN + offset);
    struct fixed_bits primary = read_controls(MSR_VMX_PRIMARY + offset);
    struct fixed_bits exit = read_controls(MSR_VMX_EXIT + offset);
    struct fixed_bits entry = read_controls(MSR_VMX_ENTRY + offset);

    support->has_timer = allows(pin, PIN_TIMER) && allows(exit, EXIT_SAVES_TIMER);
    /* Without VPID every entry and exit empties the TLB, which no real hypervisor does. */
    support->has_vpid =
        allows(primary, PRIMARY_SECONDARY) &&
        allows(read_controls(MSR_VMX_SECONDARY), SECONDARY_VPID) &&
        (hardware_msr_value(MSR_VMX_VPID) & INVVPID_OF_ALL_CONTEXTS) == INVVPID_OF_ALL_CONTEXTS;
    support->secondary_controls = support->has_vpid ? SECONDARY_VPID : 0;

    /* Port bitmaps would override the control that keeps the guest from every real port. */
    return !(primary.ones & (PRIMARY_PORT_BITMAPS | PRIMARY_HLT_EXITS)) &&
           set_controls(&support->pin_controls, pin,
                        PIN_INTERRUPT_EXITS | PIN_NMI_EXITS |
                            (support->has_timer ? PIN_TIMER : 0)) &&
           set_controls(&support->primary_controls, primary,
                        PRIMARY_ALL_PORTS_EXIT | (support->has_vpid ? PRIMARY_SECONDARY : 0)) &&
           set_controls(&support->exit_controls, exit,
                        EXIT_64_BIT_HOST | EXIT_ACKNOWLEDGES |
                            (support->has_timer ? EXIT_SAVES_TIMER : 0)) &&
           set_controls(&support->entry_controls, entry, ENTRY_64_BIT_GUEST);
}

const char *vmx_enable(struct vmx_support *support)
{
    *support = (struct vmx_support){0};
    if (!(processor_leaf(LEAF_FEATURES, 0).ecx & CPUID_1_ECX_VMX))
        return "the CPU has no VMX";
    uint64_t features;
    if (!hardware_msr_read(MSR_FEATURE_CONTROL, &features))
        return "CPUID announces VMX, but IA32_FEATURE_CONTROL cannot be read";
    if (features & FEATURE_LOCKED && !(features & FEATURE_VMX_OUTSIDE_SMX))
        return "firmware has locked VMX off; turn VT-x on in its setup";

    uint64_t basic = hardware_msr_value(MSR_VMX_BASIC);
    if (!choose_controls(support, basic))
        return "the CPU's VMX lacks a control that the guest needs";
    support->revision = bit_field(basic, 30, 0);
    support->timer_shift = bit_field(hardware_msr_value(MSR_VMX_MISC), 4, 0);
    support->cr0 = (struct fixed_bits){hardware_msr_value(MSR_VMX_CR0_FIXED0),
                                       hardware_msr_value(MSR_VMX_CR0_FIXED1)};
    support->cr4 = (struct fixed_bits){hardware_msr_value(MSR_VMX_CR4_FIXED0),
                                       hardware_msr_value(MSR_VMX_CR4_FIXED1)};

    if (!(features & FEATURE_LOCKED) &&
        !hardware_msr_write(MSR_FEATURE_CONTROL,
                            features | FEATURE_VMX_OUTSIDE_SMX | FEATURE_LOCKED))
        return "the CPU refuses to allow VMX in IA32_FEATURE_CONTROL";
    return NULL;
}
