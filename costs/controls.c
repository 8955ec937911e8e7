/* Finds what the probes need, uses the L1D flush and IBPB, and tells whether L1TF affects the CPU.
 */
#include "costs/controls.h"

#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/bytes.h"

#define LEAF_1_ECX_AVX BIT(28)
#define LEAF_1_ECX_RDRAND BIT(30)
#define LEAF_7_EBX_AVX2 BIT(5)
#define LEAF_7_EBX_RTM BIT(11)
#define LEAF_7_EBX_AVX512F BIT(16)
#define LEAF_7_EBX_RDSEED BIT(18)
#define LEAF_7_EDX_MD_CLEAR BIT(10)
#define LEAF_7_EDX_HYBRID BIT(15)
#define LEAF_7_EDX_IBRS_IBPB BIT(26)
#define LEAF_7_EDX_L1D_FLUSH BIT(28)
#define LEAF_7_EDX_ARCH_CAPABILITIES BIT(29)
#define LEAF_7_EDX_SSBD BIT(31)
#define AMD_SIZES_EBX_IBPB BIT(12)
#define AMD_SIZES_EBX_IBRS BIT(14)
#define AMD_SIZES_EBX_SSBD BIT(24)
#define AMD_TOPOLOGY_EAX_HYBRID BIT(30)
#define AMD_FEATURES_EAX_VERW_CLEAR BIT(5)
#define CAPABILITY_RDCL_NO BIT(0)
#define CAPABILITY_MDS_NO BIT(5)
#define CAPABILITY_TSX_CTRL BIT(7)
#define CAPABILITY_TAA_NO BIT(8)
#define CAPABILITY_FB_CLEAR BIT(17)
#define CAPABILITY_RFDS_CLEAR BIT(28)

enum {
    COMMAND_IBPB = 1,
    COMMAND_FLUSH_L1D = 1,
    TYPE_ATOM = 0x20,
    XCR0_AVX = 0x06,
    XCR0_AVX512 = 0xE0,
};

/* Family 6 models that are immune without saying so, as Linux's cpu_vuln_whitelist has them. */
static const uint8_t immune_to_l1tf[] = {
    0x1C, 0x26, 0x27, 0x35, 0x36,       /* Bonnell, Saltwell */
    0x37, 0x4A, 0x4D, 0x4C, 0x5A, 0x75, /* Silvermont, Airmont */
    0x5C, 0x5F, 0x7A,                   /* Goldmont */
    0x57, 0x85,                         /* Xeon Phi */
};
static const uint8_t immune_to_mds[] = {0x5C, 0x5F, 0x7A};

/* From these revisions on, VERW clears buffers against TSA. Bits 31:8 name the CPU. */
static const uint32_t amd_clearing_revisions[] = {
    0x0A0011D7, 0x0A00123B, 0x0A00820D, 0x0A10114C, 0x0A10124C, 0x0A108109, 0x0A20102E, 0x0A201211,
    0x0A404108, 0x0A500012, 0x0A60120A, 0x0A704108, 0x0A705208, 0x0A708008, 0x0A70C008, 0x0AA00216,
};

bool controls_model_is_among(const uint8_t *models, size_t count)
{
    uint32_t signature = processor_leaf(LEAF_FEATURES, 0).eax;
    for (size_t i = 0; i < count; i++) {
        if (processor_family(signature) == 6 && processor_model(signature) == models[i])
            return true;
    }
    return false;
}

static const char *find_immunity(uint64_t capabilities)
{
    if (processor_vendor() != VENDOR_INTEL)
        return "only Intel's are";
    if (capabilities & CAPABILITY_RDCL_NO)
        return "it sets RDCL_NO";
    if (controls_model_is_among(immune_to_l1tf, COUNT_OF(immune_to_l1tf)))
        return "it is an Atom or Xeon Phi";
    return NULL;
}

/* MD_CLEAR stays set on later parts, whose VERW has nothing to clear. */
static enum verw_effect intel_verw(struct cpuid leaf_7, uint64_t capabilities)
{
    bool has_mds = !(capabilities & CAPABILITY_MDS_NO) &&
                   !controls_model_is_among(immune_to_mds, COUNT_OF(immune_to_mds));
    bool has_taa = !(capabilities & CAPABILITY_TAA_NO) &&
                   (leaf_7.ebx & LEAF_7_EBX_RTM || capabilities & CAPABILITY_TSX_CTRL);
    bool clears = (leaf_7.edx & LEAF_7_EDX_MD_CLEAR && (has_mds || has_taa)) ||
                  capabilities & (CAPABILITY_FB_CLEAR | CAPABILITY_RFDS_CLEAR);
    return clears ? VERW_CLEARS : VERW_PLAIN;
}

/* The CPUID bit is for a hypervisor to set, and a guest's revision may be made up. */
static enum verw_effect amd_verw(void)
{
    if (processor_leaf(LEAF_AMD_FEATURES, 0).eax & AMD_FEATURES_EAX_VERW_CLEAR)
        return VERW_CLEARS;
    uint64_t msr;
    if (processor_leaf(LEAF_FEATURES, 0).ecx & CPUID_1_ECX_HYPERVISOR ||
        !hardware_msr_read(MSR_UCODE_REVISION, &msr))
        return VERW_UNKNOWN;
    uint32_t revision = (uint32_t)msr;
    for (size_t i = 0; i < COUNT_OF(amd_clearing_revisions); i++) {
        if (revision >> 8 == amd_clearing_revisions[i] >> 8)
            return revision >= amd_clearing_revisions[i] ? VERW_CLEARS : VERW_PLAIN;
    }
    return VERW_UNKNOWN;
}

static enum core_type find_core_type(struct cpuid leaf_7)
{
    if (leaf_7.edx & LEAF_7_EDX_HYBRID) {
        bool atom = bit_field(processor_leaf(LEAF_CORE_TYPE, 0).eax, 31, 24) == TYPE_ATOM;
        return atom ? CORE_EFFICIENCY : CORE_PERFORMANCE;
    }
    struct cpuid amd = processor_leaf(LEAF_AMD_TOPOLOGY, 0);
    if (amd.eax & AMD_TOPOLOGY_EAX_HYBRID)
        return bit_field(amd.ebx, 31, 28) ? CORE_EFFICIENCY : CORE_PERFORMANCE;
    return CORE_UNIFORM;
}

struct controls controls_read(void)
{
    uint32_t ecx = processor_leaf(LEAF_FEATURES, 0).ecx;
    struct cpuid leaf_7 = processor_leaf(LEAF_MORE_FEATURES, 0);
    uint32_t amd = processor_leaf(LEAF_SIZES, 0).ebx;
    uint64_t capabilities = 0;
    if (leaf_7.edx & LEAF_7_EDX_ARCH_CAPABILITIES)
        hardware_msr_read(MSR_ARCH_CAPABILITIES, &capabilities);
    /* An instruction traps unless XCR0 can take its registers too. */
    uint32_t lacking = ecx & LEAF_1_ECX_XSAVE ? ~processor_leaf(LEAF_XSAVE, 0).eax : UINT32_MAX;
    bool avx = ecx & LEAF_1_ECX_AVX && !(lacking & XCR0_AVX);
    return (struct controls){
        .flush_msr = leaf_7.edx & LEAF_7_EDX_L1D_FLUSH,
        .ibpb = leaf_7.edx & LEAF_7_EDX_IBRS_IBPB || amd & AMD_SIZES_EBX_IBPB,
        .ibrs = leaf_7.edx & LEAF_7_EDX_IBRS_IBPB || amd & AMD_SIZES_EBX_IBRS,
        .ssbd = leaf_7.edx & LEAF_7_EDX_SSBD || amd & AMD_SIZES_EBX_SSBD,
        .avx = avx,
        .avx2 = avx && leaf_7.ebx & LEAF_7_EBX_AVX2,
        .avx512 = avx && leaf_7.ebx & LEAF_7_EBX_AVX512F && !(lacking & XCR0_AVX512),
        .rdrand = ecx & LEAF_1_ECX_RDRAND,
        .rdseed = leaf_7.ebx & LEAF_7_EBX_RDSEED,
        .rtm = leaf_7.ebx & LEAF_7_EBX_RTM,
        .level_2_size = bit_field(processor_leaf(LEAF_OUTER_CACHES, 0).ecx, 31, 16) * KIB,
        .verw = processor_vendor() == VENDOR_AMD ? amd_verw() : intel_verw(leaf_7, capabilities),
        .immunity = find_immunity(capabilities),
        .core_type = find_core_type(leaf_7),
    };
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
