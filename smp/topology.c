/*
 * An APIC ID is a row of bit fields: thread, core, ..., package. Every source below yields the
 * ID and where those fields begin. Where a source is unclear, the reading that makes more CPUs
 * siblings wins, since siblings taken for separate cores would load at the same time.
 */
#include "smp/topology.h"

#include "kernel/cpu/processor.h"
#include "kernel/cpu/x86.h"
#include "kernel/lib/bytes.h"

enum {
    TYPE_END = 0,
    TYPE_THREAD = 1,
    SUBLEAF_LIMIT = 16,
    FAMILY_BULLDOZER = 0x15,
    FAMILY_ZEN = 0x17,
    HYGON_LAST_DHYANA_MODEL = 3,
    HYGON_DHYANA_PACKAGE_SHIFT = 6,
};

struct layout {
    uint32_t apic_id;
    unsigned shift[LEVEL_SYSTEM]; /* the ID's bits below each level; 0 if it is not listed */
};

/* Best first. Each row gives the sub-leaf type that numbers a level; AMD's complex is a tile. */
static const struct level_leaf {
    uint32_t leaf;
    uint8_t type[LEVEL_PACKAGE];
} level_leaves[] = {
    {LEAF_TOPOLOGY_2, {[LEVEL_MODULE] = 3, [LEVEL_TILE] = 4, [LEVEL_DIE] = 5}},
    {LEAF_AMD_TOPOLOGY, {[LEVEL_TILE] = 3, [LEVEL_DIE] = 4}},
    {LEAF_TOPOLOGY, {0}},
};

static unsigned bits_for(uint32_t count)
{
    unsigned bits = 0;
    while (BIT(bits) < count)
        bits++;
    return bits;
}

/* The IDs reserved for one package, by leaf 1. Its feature bit does not mean SMT. */
static uint32_t package_ids(void)
{
    struct cpuid features = processor_leaf(LEAF_FEATURES, 0);
    return features.edx & CPUID_1_EDX_HTT ? bit_field(features.ebx, 23, 16) : 1;
}

static bool read_level_leaf(const struct level_leaf *source, struct layout *layout)
{
    struct cpuid first = processor_leaf(source->leaf, 0);
    if (bit_field(first.ebx, 15, 0) == 0 || bit_field(first.ecx, 15, 8) == TYPE_END)
        return false;

    layout->apic_id = first.edx;
    uint32_t threads = 1;
    unsigned below = 0;
    for (uint32_t subleaf = 0; subleaf < SUBLEAF_LIMIT; subleaf++) {
        struct cpuid entry = processor_leaf(source->leaf, subleaf);
        unsigned type = bit_field(entry.ecx, 15, 8);
        unsigned shift = bit_field(entry.eax, 4, 0);
        uint32_t count = bit_field(entry.ebx, 15, 0);
        if (type == TYPE_END)
            break;

        /* The field must hold its count: some machines report two threads and a shift of 0. */
        shift = (unsigned)larger(shift, bits_for(count));
        if (type == TYPE_THREAD) {
            threads = count;
            layout->shift[LEVEL_CORE] = shift;
        } else if (source->leaf == LEAF_TOPOLOGY && threads * count == package_ids()) {
            /* Bochs can count cores here, not threads, and omits the thread bits from the shift. */
            shift = (unsigned)larger(shift, bits_for(threads * count));
        }
        for (unsigned level = LEVEL_MODULE; level < LEVEL_PACKAGE; level++) {
            if (source->type[level] == type)
                layout->shift[level] = below;
        }
        below = (unsigned)larger(below, shift);
    }
    layout->shift[LEVEL_PACKAGE] = below;
    return true;
}

/* Where firmware hides leaf 4, the whole package counts as one core. */
static void read_old_intel(struct layout *layout)
{
    unsigned package_bits = bits_for(package_ids());
    unsigned core_bits = bits_for(bit_field(processor_leaf(LEAF_CACHES, 0).eax, 31, 26) + 1);
    layout->shift[LEVEL_CORE] = package_bits > core_bits ? package_bits - core_bits : 0;
    layout->shift[LEVEL_PACKAGE] = package_bits;
}

/* The halves of a family 0x15 compute unit share their microcode, so they count as siblings. */
static void read_old_amd(struct layout *layout, struct cpuid features)
{
    unsigned family = processor_family(features.eax);
    uint32_t sizes = processor_leaf(LEAF_SIZES, 0).ecx;
    unsigned id_bits = bit_field(sizes, 15, 12);
    layout->shift[LEVEL_PACKAGE] = id_bits ? id_bits : bits_for(bit_field(sizes, 7, 0) + 1);
    if (!(processor_leaf(LEAF_EXTENDED_FEATURES, 0).ecx & CPUID_80000001_ECX_TOPOLOGY)) {
        /* Some firmware hides the leaf that gives the unit's size. */
        if (family == FAMILY_BULLDOZER && !(features.ecx & CPUID_1_ECX_HYPERVISOR))
            layout->shift[LEVEL_CORE] = 1;
        return;
    }

    struct cpuid identifiers = processor_leaf(LEAF_AMD_IDENTIFIERS, 0);
    unsigned group_bits = bits_for(bit_field(identifiers.ebx, 15, 8) + 1);
    if (family < FAMILY_ZEN) {
        /* In family 0x16 the group is whole cores that share L2. */
        layout->shift[family == FAMILY_BULLDOZER ? LEVEL_CORE : LEVEL_MODULE] = group_bits;
        return;
    }
    layout->shift[LEVEL_CORE] = group_bits;
    /* The 32-bit ID must extend the 8-bit one: Bochs gives 0 on every CPU. */
    if (bit_field(identifiers.eax, 7, 0) == layout->apic_id)
        layout->apic_id = identifiers.eax;
}

static struct layout read_layout(void)
{
    struct cpuid features = processor_leaf(LEAF_FEATURES, 0);
    struct layout layout = {.apic_id = bit_field(features.ebx, 31, 24)};
    for (size_t i = 0; i < COUNT_OF(level_leaves); i++) {
        if (read_level_leaf(&level_leaves[i], &layout))
            return layout;
    }

    enum vendor vendor = processor_vendor();
    if (vendor == VENDOR_AMD || vendor == VENDOR_HYGON)
        read_old_amd(&layout, features);
    else
        read_old_intel(&layout);

    /* Hygon's first models number the socket from bit 6, whatever size they state. */
    if (vendor == VENDOR_HYGON && !(features.ecx & CPUID_1_ECX_HYPERVISOR) &&
        processor_model(features.eax) <= HYGON_LAST_DHYANA_MODEL)
        layout.shift[LEVEL_PACKAGE] = HYGON_DHYANA_PACKAGE_SHIFT;
    return layout;
}

struct topology topology_read(void)
{
    struct layout layout = read_layout();
    struct topology topology = {0};

    /* A key is the lowest ID of its group, so CPUs whose fields differ in width still compare. */
    unsigned shift = 0;
    for (unsigned level = LEVEL_CORE; level < LEVEL_SYSTEM; level++) {
        shift = (unsigned)larger(shift, layout.shift[level]);
        topology.key[level] = (uint32_t)align_down(layout.apic_id, BIT(shift));
    }
    topology.package = layout.apic_id >> shift;
    topology.core = (layout.apic_id - topology.key[LEVEL_PACKAGE]) >> layout.shift[LEVEL_CORE];
    topology.thread = layout.apic_id - topology.key[LEVEL_CORE];
    return topology;
}
