/* Finds and uses the L1D flush, IBPB and VERW, and tells whether L1TF affects the CPU. */
#include "costs/controls.h"

#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/bytes.h"

#define LEAF_7_EDX_MD_CLEAR BIT(10)
#define LEAF_7_EDX_HYBRID BIT(15)
#define LEAF_7_EDX_IBPB BIT(26)
#define LEAF_7_EDX_L1D_FLUSH BIT(28)
#define LEAF_7_EDX_ARCH_CAPABILITIES BIT(29)
#define AMD_SIZES_EBX_IBPB BIT(12)
#define AMD_FEATURES_EAX_VERW_CLEAR BIT(5)
#define CAPABILITY_RDCL_NO BIT(0)

enum {
    COMMAND_IBPB = 1,
    COMMAND_FLUSH_L1D = 1,
    TYPE_ATOM = 0x20,
};

/* Family 6 models that are immune without saying so, as Linux's cpu_vuln_whitelist has them. */
static const uint8_t immune_models[] = {
    0x1C, 0x26, 0x27, 0x35, 0x36,       /* Bonnell, Saltwell */
    0x37, 0x4A, 0x4D, 0x4C, 0x5A, 0x75, /* Silvermont, Airmont */
    0x5C, 0x5F, 0x7A,                   /* Goldmont */
    0x57, 0x85,                         /* Xeon Phi */
};

static const char *find_immunity(uint32_t leaf_7_edx)
{
    if (processor_vendor() != VENDOR_INTEL)
        return "only Intel's are";
    uint64_t capabilities;
    if (leaf_7_edx & LEAF_7_EDX_ARCH_CAPABILITIES &&
        hardware_msr_read(MSR_ARCH_CAPABILITIES, &capabilities) &&
        capabilities & CAPABILITY_RDCL_NO)
        return "it sets RDCL_NO";
    uint32_t signature = processor_leaf(LEAF_FEATURES, 0).eax;
    for (size_t i = 0; i < COUNT_OF(immune_models); i++) {
        if (processor_family(signature) == 6 && processor_model(signature) == immune_models[i])
            return "it is an Atom or Xeon Phi";
    }
    return NULL;
}

struct controls controls_read(void)
{
    uint32_t edx = processor_leaf(LEAF_MORE_FEATURES, 0).edx;
    struct controls controls = {
        .flush_msr = edx & LEAF_7_EDX_L1D_FLUSH,
        .ibpb = edx & LEAF_7_EDX_IBPB || processor_leaf(LEAF_SIZES, 0).ebx & AMD_SIZES_EBX_IBPB,
        .verw_clears = edx & LEAF_7_EDX_MD_CLEAR ||
                       processor_leaf(LEAF_AMD_FEATURES, 0).eax & AMD_FEATURES_EAX_VERW_CLEAR,
        .immunity = find_immunity(edx),
    };
    if (edx & LEAF_7_EDX_HYBRID) {
        bool atom = bit_field(processor_leaf(LEAF_CORE_TYPE, 0).eax, 31, 24) == TYPE_ATOM;
        controls.core_type = atom ? CORE_EFFICIENCY : CORE_PERFORMANCE;
    }
    return controls;
}

bool controls_flush_by_msr(void)
{
    return hardware_msr_write(MSR_FLUSH_CMD, COMMAND_FLUSH_L1D);
}

bool controls_ibpb(void)
{
    return hardware_msr_write(MSR_PRED_CMD, COMMAND_IBPB);
}

const char *controls_core_type_name(enum core_type type)
{
    static const char *const names[] = {"uniform", "performance", "efficiency"};
    return names[type];
}
