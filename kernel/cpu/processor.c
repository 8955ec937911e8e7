/* Decodes CPUID: vendor, signature, the TSC's claimed rate and cache sizes. */
#include "kernel/cpu/processor.h"

#include "kernel/cpu/x86.h"
#include "kernel/firmware/firmware.h"
#include "kernel/lib/bytes.h"
#include "kernel/lib/string.h"
#include "kernel/lib/text.h"

#define LEAF_RANGE_MASK 0xFFFF0000u

enum {
    MODEL_DENVERTON = 0x5F,
    DENVERTON_CRYSTAL_HZ = 25000000,
    TOPOLOGY_TYPE_CORE = 2,
    CACHE_TYPE_END = 0,
    CACHE_TYPE_INSTRUCTION = 2,
    CACHE_SUBLEAF_LIMIT = 16,
};

static const struct {
    const char *name;
    enum vendor vendor;
} vendors[] = {
    {"GenuineIntel", VENDOR_INTEL},
    {"AuthenticAMD", VENDOR_AMD},
    {"HygonGenuine", VENDOR_HYGON},
};

static bool is_guest(void)
{
    return hardware_cpuid(LEAF_FEATURES, 0).ecx & CPUID_1_ECX_HYPERVISOR;
}

struct cpuid processor_leaf(uint32_t leaf, uint32_t subleaf)
{
    uint32_t range = leaf & LEAF_RANGE_MASK;
    if (range == LEAF_HYPERVISOR && !is_guest())
        return (struct cpuid){0};

    /* A range that does not exist answers with another leaf, whose EAX is no maximum. */
    uint32_t maximum = hardware_cpuid(range, 0).eax;
    if ((maximum & LEAF_RANGE_MASK) != range || leaf > maximum)
        return (struct cpuid){0};
    return hardware_cpuid(leaf, subleaf);
}

static void copy_name(char *name, size_t capacity, const void *registers)
{
    firmware_copy_name(name, capacity, (struct bytes){registers, capacity - 1});
}

static void read_vendor_name(char name[static 13])
{
    struct cpuid leaf = hardware_cpuid(LEAF_VENDOR, 0);
    copy_name(name, 13, (uint32_t[]){leaf.ebx, leaf.edx, leaf.ecx});
}

enum vendor processor_vendor(void)
{
    char name[13];
    read_vendor_name(name);
    for (size_t i = 0; i < COUNT_OF(vendors); i++) {
        if (strcmp(name, vendors[i].name) == 0)
            return vendors[i].vendor;
    }
    return VENDOR_OTHER;
}

static void read_hypervisor_name(char name[static 13])
{
    /* Early KVM leaves the maximum at 0, so it is not checked here. */
    struct cpuid leaf = hardware_cpuid(LEAF_HYPERVISOR, 0);
    if (leaf.eax == 0 || (leaf.eax & LEAF_RANGE_MASK) == LEAF_HYPERVISOR)
        copy_name(name, 13, (uint32_t[]){leaf.ebx, leaf.ecx, leaf.edx});
    if (!name[0])
        text_format(name, 13, "unknown");
}

void processor_identify(struct processor *processor)
{
    *processor = (struct processor){
        .vendor = processor_vendor(),
        .signature = hardware_cpuid(LEAF_FEATURES, 0).eax,
    };
    read_vendor_name(processor->vendor_name);

    struct cpuid brand[3];
    for (unsigned i = 0; i < COUNT_OF(brand); i++)
        brand[i] = processor_leaf(LEAF_BRAND + i, 0);
    copy_name(processor->brand, sizeof(processor->brand), brand);

    if (is_guest())
        read_hypervisor_name(processor->hypervisor);
}

uint32_t processor_initial_apic_id(void)
{
    return bit_field(processor_leaf(LEAF_FEATURES, 0).ebx, 31, 24);
}

static uint64_t crystal_tsc_hz(void)
{
    struct cpuid ratio = processor_leaf(LEAF_TSC_RATIO, 0);
    uint32_t signature = hardware_cpuid(LEAF_FEATURES, 0).eax;
    uint64_t crystal_hz = ratio.ecx;

    /* No other missing crystal is guessed: Skylake-X has 24 and 25 MHz ones under one model. */
    if (!crystal_hz && processor_family(signature) == 6 &&
        processor_model(signature) == MODEL_DENVERTON)
        crystal_hz = DENVERTON_CRYSTAL_HZ;
    return ratio.eax ? crystal_hz * ratio.ebx / ratio.eax : 0;
}

struct tsc_claim processor_tsc_claim(void)
{
    uint64_t hz = processor_leaf(LEAF_HYPERVISOR_TIMING, 0).eax * UINT64_C(1000);
    if (hz)
        return (struct tsc_claim){hz, "hypervisor", false};

    if (processor_vendor() == VENDOR_INTEL) {
        hz = crystal_tsc_hz();
        if (hz)
            return (struct tsc_claim){hz, "cpuid-15", false};
        hz = bit_field(processor_leaf(LEAF_FREQUENCIES, 0).eax, 15, 0) * UINT64_C(1000000);
        if (hz)
            return (struct tsc_claim){hz, "cpuid-16", true};
    }
    return (struct tsc_claim){0, "none", false};
}

/* A cache counts the APIC IDs reserved for its users, which can be far more than exist. */
static uint32_t cache_users(struct cpuid cache)
{
    uint32_t users = bit_field(cache.eax, 25, 14) + 1;
    struct cpuid level = processor_leaf(LEAF_TOPOLOGY, 1);
    uint32_t in_package = bit_field(level.ebx, 15, 0);
    if (bit_field(level.ecx, 15, 8) == TOPOLOGY_TYPE_CORE && in_package)
        return (uint32_t)smaller(users, in_package);
    return users;
}

/* Intel's leaf 4 and AMD's 0x8000001D have one layout. */
static struct cache_sizes listed_caches(uint32_t leaf)
{
    struct cache_sizes sizes = {0};
    unsigned last_level = 0;
    for (uint32_t subleaf = 0; subleaf < CACHE_SUBLEAF_LIMIT; subleaf++) {
        struct cpuid cache = processor_leaf(leaf, subleaf);
        unsigned type = bit_field(cache.eax, 4, 0);
        if (type == CACHE_TYPE_END)
            break;
        if (type == CACHE_TYPE_INSTRUCTION)
            continue;

        uint64_t ways = bit_field(cache.ebx, 31, 22) + 1;
        uint64_t partitions = bit_field(cache.ebx, 21, 12) + 1;
        uint64_t line = bit_field(cache.ebx, 11, 0) + 1;
        uint64_t size = ways * partitions * line * (cache.ecx + UINT64_C(1));
        sizes.thread_share += size / cache_users(cache);
        if (bit_field(cache.eax, 7, 5) >= last_level) {
            last_level = bit_field(cache.eax, 7, 5);
            sizes.last_level = size;
        }
    }
    return sizes;
}

/* Before leaf 0x8000001D, AMD's levels 1 and 2 belong to a core and level 3 to the package. */
static struct cache_sizes summarised_caches(void)
{
    struct cpuid outer = processor_leaf(LEAF_OUTER_CACHES, 0);
    uint64_t level_1 = bit_field(processor_leaf(LEAF_LEVEL_1_CACHE, 0).ecx, 31, 24) * KIB;
    uint64_t level_2 = bit_field(outer.ecx, 31, 16) * KIB;
    uint64_t level_3 = bit_field(outer.edx, 31, 18) * (512 * KIB);
    unsigned threads = bit_field(processor_leaf(LEAF_SIZES, 0).ecx, 7, 0) + 1;
    return (struct cache_sizes){
        .last_level = level_3 ? level_3 : level_2,
        .thread_share = level_1 + level_2 + level_3 / threads,
    };
}

struct cache_sizes processor_cache_sizes(void)
{
    struct cache_sizes sizes = {0};
    enum vendor vendor = processor_vendor();
    if (vendor != VENDOR_AMD && vendor != VENDOR_HYGON)
        sizes = listed_caches(LEAF_CACHES);
    else if (processor_leaf(LEAF_EXTENDED_FEATURES, 0).ecx & CPUID_80000001_ECX_TOPOLOGY)
        sizes = listed_caches(LEAF_AMD_CACHES);

    /* Intel's summary leaves out level 3, so it would name the wrong cache as the last. */
    return sizes.last_level || vendor == VENDOR_INTEL ? sizes : summarised_caches();
}

#define MISC_LIMIT_CPUID BIT(22)
#define DECODE_LFENCE_ORDERS BIT(1)

static void set_bit(uint32_t msr, uint64_t bit, bool on)
{
    uint64_t value;
    if (hardware_msr_read(msr, &value) && (bool)(value & bit) != on)
        hardware_msr_write(msr, value ^ bit);
}

void processor_apply_quirks(void)
{
    enum vendor vendor = processor_vendor();
    unsigned family = processor_family(processor_leaf(LEAF_FEATURES, 0).eax);

    /* "Limit CPUID Maxval" hides the topology, so that a package would pass for one core. */
    if (vendor == VENDOR_INTEL && hardware_cpuid(LEAF_VENDOR, 0).eax < LEAF_CACHES)
        set_bit(MSR_MISC_ENABLE, MISC_LIMIT_CPUID, false);

    /* Without this bit, LFENCE does not hold RDTSC back, except on families 0xF and 0x11. */
    if ((vendor == VENDOR_AMD || vendor == VENDOR_HYGON) && family >= 0x10 && family != 0x11)
        set_bit(MSR_AMD_DE_CFG, DECODE_LFENCE_ORDERS, true);
}
