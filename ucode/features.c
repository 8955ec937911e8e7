/* Reads the feature words, and names their bits. */
#include "ucode/features.h"

#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/bytes.h"
#include "kernel/lib/text.h"

#define PRED_CMD_SBPB BIT(7)
#define HYBRID BIT(15)
#define AMD_IBPB BIT(12)
#define AMD_SBPB BIT(27)
#define AMD_IBPB_BRTYPE BIT(28)

enum source {
    EAX,
    EBX,
    ECX,
    EDX,
    MSR,
};

static const struct {
    enum source source;
    uint32_t number; /* the leaf or MSR */
    uint32_t detail; /* the subleaf, or the bit of CPUID.7.0:EDX that announces the MSR */
} sources[FEATURE_WORDS] = {
    [FEATURES_1_ECX] = {ECX, LEAF_FEATURES, 0},
    [FEATURES_1_EDX] = {EDX, LEAF_FEATURES, 0},
    [FEATURES_6_EAX] = {EAX, LEAF_POWER, 0},
    [FEATURES_7_0_EBX] = {EBX, LEAF_MORE_FEATURES, 0},
    [FEATURES_7_0_ECX] = {ECX, LEAF_MORE_FEATURES, 0},
    [FEATURES_7_0_EDX] = {EDX, LEAF_MORE_FEATURES, 0},
    [FEATURES_7_1_EAX] = {EAX, LEAF_MORE_FEATURES, 1},
    [FEATURES_7_1_EDX] = {EDX, LEAF_MORE_FEATURES, 1},
    [FEATURES_7_2_EDX] = {EDX, LEAF_MORE_FEATURES, 2},
    [FEATURES_D_1_EAX] = {EAX, LEAF_XSAVE, 1},
    [FEATURES_80000001_ECX] = {ECX, LEAF_EXTENDED_FEATURES, 0},
    [FEATURES_80000001_EDX] = {EDX, LEAF_EXTENDED_FEATURES, 0},
    [FEATURES_80000008_EBX] = {EBX, LEAF_SIZES, 0},
    [FEATURES_80000021_EAX] = {EAX, LEAF_AMD_FEATURES, 0},
    [FEATURES_80000021_ECX] = {ECX, LEAF_AMD_FEATURES, 0},
    [FEATURES_ARCH_CAPABILITIES] = {MSR, MSR_ARCH_CAPABILITIES, 29},
    [FEATURES_CORE_CAPABILITIES] = {MSR, MSR_CORE_CAPABILITIES, 30},
};

static const char *const names[FEATURE_WORDS][32] = {
    [FEATURES_1_ECX] =
        {
            [3] = "MONITOR",
            [5] = "VMX",
            [21] = "X2APIC",
            [24] = "TSC_DEADLINE",
            [28] = "AVX",
            [30] = "RDRAND",
        },
    [FEATURES_7_0_EBX] =
        {
            [2] = "SGX",
            [4] = "HLE",
            [5] = "AVX2",
            [9] = "ERMS",
            [11] = "RTM",
            [14] = "MPX",
            [16] = "AVX512F",
            [18] = "RDSEED",
        },
    [FEATURES_7_0_ECX] =
        {
            [5] = "WAITPKG",
        },
    [FEATURES_7_0_EDX] =
        {
            [4] = "FSRM",
            [9] = "SRBDS_CTRL",
            [10] = "MD_CLEAR",
            [11] = "RTM_ALWAYS_ABORT",
            [13] = "TSX_FORCE_ABORT",
            [26] = "IBRS_IBPB",
            [27] = "STIBP",
            [28] = "L1D_FLUSH",
            [29] = "ARCH_CAPABILITIES",
            [30] = "CORE_CAPABILITIES",
            [31] = "SSBD",
        },
    [FEATURES_7_2_EDX] =
        {
            [0] = "PSFD",
            [1] = "IPRED_CTRL",
            [2] = "RRSBA_CTRL",
            [3] = "DDPD_U",
            [4] = "BHI_CTRL",
            [5] = "MCDT_NO",
        },
    [FEATURES_80000001_ECX] =
        {
            [2] = "SVM",
            [15] = "LWP",
        },
    [FEATURES_80000008_EBX] =
        {
            [12] = "AMD_IBPB",
            [14] = "AMD_IBRS",
            [15] = "AMD_STIBP",
            [24] = "AMD_SSBD",
            [30] = "IBPB_RET",
        },
    [FEATURES_80000021_EAX] =
        {
            [5] = "VERW_CLEAR",
            [27] = "SBPB",
            [28] = "IBPB_BRTYPE",
            [29] = "SRSO_NO",
        },
    [FEATURES_ARCH_CAPABILITIES] =
        {
            [0] = "RDCL_NO",        [1] = "IBRS_ALL",
            [2] = "RSBA",           [3] = "SKIP_L1DFL_VMENTRY",
            [4] = "SSB_NO",         [5] = "MDS_NO",
            [6] = "PSCHANGE_MC_NO", [7] = "TSX_CTRL",
            [8] = "TAA_NO",         [9] = "MCU_CONTROL",
            [13] = "SBDR_SSDP_NO",  [14] = "FBSDP_NO",
            [15] = "PSDP_NO",       [16] = "MCU_ENUM",
            [17] = "FB_CLEAR",      [18] = "FB_CLEAR_CTRL",
            [19] = "RRSBA",         [20] = "BHI_NO",
            [21] = "XAPIC_DISABLE", [24] = "PBRSB_NO",
            [25] = "GDS_CTRL",      [26] = "GDS_NO",
            [27] = "RFDS_NO",       [28] = "RFDS_CLEAR",
        },
};

/* Bits that show what software has turned on: OSXSAVE, the APIC and OSPKE. */
static const struct features state_bits = {
    {[FEATURES_1_ECX] = BIT(27), [FEATURES_1_EDX] = BIT(9), [FEATURES_7_0_ECX] = BIT(4)}};
/* On a hybrid, power management, and RFDS, which only the Atom cores have. */
static const struct features hybrid_bits = {
    {[FEATURES_6_EAX] = UINT32_MAX, [FEATURES_ARCH_CAPABILITIES] = BIT(27) | BIT(28)}};

/*
 * Microcode gives these to Zen without a CPUID bit; we find them as Linux does. A hypervisor sets
 * the bits itself, and may accept any write. SBPB only flushes predictions.
 */
static uint64_t unannounced_on_amd(const struct features *features)
{
    struct cpuid basic = processor_leaf(LEAF_FEATURES, 0);
    if (processor_vendor() != VENDOR_AMD || basic.ecx & CPUID_1_ECX_HYPERVISOR ||
        features->words[FEATURES_80000021_EAX] & AMD_IBPB_BRTYPE)
        return 0;
    unsigned family = processor_family(basic.eax);
    if (family == 0x17 && features->words[FEATURES_80000008_EBX] & AMD_IBPB)
        return AMD_IBPB_BRTYPE;
    if (family >= 0x19 && hardware_msr_write(MSR_PRED_CMD, PRED_CMD_SBPB))
        return AMD_SBPB | AMD_IBPB_BRTYPE;
    return 0;
}

void features_read(struct features *features)
{
    for (enum feature_word word = 0; word < FEATURE_WORDS; word++) {
        uint64_t *value = &features->words[word];
        *value = 0;
        if (sources[word].source != MSR) {
            struct cpuid leaf = processor_leaf(sources[word].number, sources[word].detail);
            const uint32_t registers[] = {leaf.eax, leaf.ebx, leaf.ecx, leaf.edx};
            *value = registers[sources[word].source];
        } else if (features->words[FEATURES_7_0_EDX] & BIT(sources[word].detail)) {
            hardware_msr_read(sources[word].number, value);
        }
    }
    features->words[FEATURES_80000021_EAX] |= unannounced_on_amd(features);
}

struct feature_name features_name(enum feature_word word, unsigned bit)
{
    struct feature_name name;
    struct text text = text_in(name.text, sizeof(name.text));
    if (bit < COUNT_OF(names[word]) && names[word][bit])
        text_add(&text, "%s", names[word][bit]);
    else if (sources[word].source == MSR)
        text_add(&text, "msr.%x.%u", sources[word].number, bit);
    else
        text_add(&text, "cpuid.%x.%u.e%cx.%u", sources[word].number, sources[word].detail,
                 'a' + sources[word].source, bit);
    return name;
}

void features_add_differences(struct features *differing, const struct features *first,
                              const struct features *other)
{
    bool is_hybrid = first->words[FEATURES_7_0_EDX] & HYBRID;
    for (enum feature_word word = 0; word < FEATURE_WORDS; word++) {
        uint64_t expected = state_bits.words[word] | (is_hybrid ? hybrid_bits.words[word] : 0);
        differing->words[word] |= (first->words[word] ^ other->words[word]) & ~expected;
    }
}

void features_list(const struct features *features, struct text *text, const char *separator)
{
    for (unsigned i = 0; i < FEATURE_WORDS * 64; i++) {
        if (features->words[i / 64] & BIT(i % 64))
            text_add(text, "%s%s", text->length ? separator : "",
                     features_name(i / 64, i % 64).text);
    }
}
