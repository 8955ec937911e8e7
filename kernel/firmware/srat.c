/* Which NUMA node each CPU and each range of memory belongs to, by ACPI's SRAT. */
#include "kernel/firmware/acpi.h"

enum {
    SRAT_ENTRIES = 48,
    ENTRY_TYPE = 0,
    ENTRY_LENGTH = 1,
    ENTRY_HEAD_SIZE = 2,
    ENTRY_ENABLED = 1,

    TYPE_APIC = 0,
    APIC_NODE_LOW = 2,
    APIC_ID = 3,
    APIC_FLAGS = 4,
    APIC_NODE_HIGH = 9,

    TYPE_MEMORY = 1,
    MEMORY_NODE = 2,
    MEMORY_BASE = 8,
    MEMORY_SIZE = 16,
    MEMORY_FLAGS = 28,
    MEMORY_PERSISTENT = 4,

    TYPE_X2APIC = 2,
    X2APIC_NODE = 4,
    X2APIC_ID = 8,
    X2APIC_FLAGS = 12,
};

/* Empty at the end, or at damage. An entry too short for its flags reads as disabled. */
static struct bytes next_entry(struct bytes srat, size_t *cursor)
{
    size_t offset = larger(*cursor, SRAT_ENTRIES);
    size_t length = bytes_u8(srat, offset + ENTRY_LENGTH);
    *cursor = offset + length;
    return length < ENTRY_HEAD_SIZE ? (struct bytes){0} : bytes_part(srat, offset, length);
}

/* Before revision 2 only the low byte is defined, and firmware leaves rubbish above it. */
static uint32_t node_number(struct bytes srat, uint32_t field)
{
    return bytes_u8(srat, ACPI_REVISION) < 2 ? (uint8_t)field : field;
}

bool srat_cpu_node(struct bytes srat, uint32_t apic_id, uint32_t *node)
{
    size_t cursor = 0;
    for (struct bytes entry; (entry = next_entry(srat, &cursor)).size;) {
        uint8_t type = bytes_u8(entry, ENTRY_TYPE);
        if (type == TYPE_APIC && bytes_u32(entry, APIC_FLAGS) & ENTRY_ENABLED &&
            bytes_u8(entry, APIC_ID) == apic_id) {
            uint32_t high = (uint32_t)bytes_field(entry, APIC_NODE_HIGH, 3);
            *node = node_number(srat, high << 8 | bytes_u8(entry, APIC_NODE_LOW));
            return true;
        }
        if (type == TYPE_X2APIC && bytes_u32(entry, X2APIC_FLAGS) & ENTRY_ENABLED &&
            bytes_u32(entry, X2APIC_ID) == apic_id) {
            *node = bytes_u32(entry, X2APIC_NODE);
            return true;
        }
    }
    return false;
}

bool srat_next_range(struct bytes srat, uint32_t node, size_t *cursor, struct memory_range *range)
{
    for (struct bytes entry; (entry = next_entry(srat, cursor)).size;) {
        uint32_t flags = bytes_u32(entry, MEMORY_FLAGS);
        uint64_t base = bytes_u64(entry, MEMORY_BASE);
        *range = (struct memory_range){base, base + bytes_u64(entry, MEMORY_SIZE)};
        if (bytes_u8(entry, ENTRY_TYPE) == TYPE_MEMORY &&
            (flags & (ENTRY_ENABLED | MEMORY_PERSISTENT)) == ENTRY_ENABLED &&
            node_number(srat, bytes_u32(entry, MEMORY_NODE)) == node && range->start < range->end)
            return true;
    }
    return false;
}
