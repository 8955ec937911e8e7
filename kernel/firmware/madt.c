/* Lists the CPUs in ACPI's MADT. */
#include "kernel/firmware/acpi.h"
#include "kernel/firmware/cpu_list.h"

enum {
    MADT_APIC_ADDRESS = 36,
    MADT_ENTRIES = 44,

    ENTRY_TYPE = 0,
    ENTRY_LENGTH = 1,
    ENTRY_HEAD_SIZE = 2,

    TYPE_APIC = 0,
    APIC_ID = 3,
    APIC_FLAGS = 4,
    APIC_SIZE = 8,

    TYPE_OVERRIDE = 5,
    OVERRIDE_ADDRESS = 4,
    OVERRIDE_SIZE = 12,

    TYPE_X2APIC = 9,
    X2APIC_ID = 4,
    X2APIC_FLAGS = 8,
    X2APIC_SIZE = 16,

    TYPE_WAKEUP = 0x10,
    WAKEUP_MAILBOX = 8,
    WAKEUP_SIZE = 16,

    /* The next bit, online-capable, marks a CPU that could be added later: it is not there now. */
    CPU_ENABLED = 1,
    APIC_NO_ID = 0xFF,
};

#define X2APIC_NO_ID UINT32_MAX

/* Entries may grow in later revisions, so a longer one is fine. */
static size_t least_size(uint8_t type)
{
    static const uint8_t sizes[] = {[TYPE_APIC] = APIC_SIZE,
                                    [TYPE_OVERRIDE] = OVERRIDE_SIZE,
                                    [TYPE_X2APIC] = X2APIC_SIZE,
                                    [TYPE_WAKEUP] = WAKEUP_SIZE};
    return type < COUNT_OF(sizes) && sizes[type] ? sizes[type] : ENTRY_HEAD_SIZE;
}

/* Empty at the end of the table, and where the entry is damaged. */
static struct bytes entry_at(struct bytes madt, size_t offset)
{
    size_t length = bytes_u8(madt, offset + ENTRY_LENGTH);
    if (length < least_size(bytes_u8(madt, offset + ENTRY_TYPE)))
        return (struct bytes){0};
    return bytes_part(madt, offset, length);
}

/* Whether what follows the last whole entry is padding, or a scrap that cannot hold a CPU. */
static bool is_harmless_tail(struct bytes tail)
{
    if (tail.size < APIC_SIZE && least_size(bytes_u8(tail, ENTRY_TYPE)) == ENTRY_HEAD_SIZE)
        return true;
    for (size_t i = 0; i < tail.size; i++) {
        if (tail.data[i])
            return false;
    }
    return true;
}

static bool is_usable_apic(struct bytes entry)
{
    return bytes_u8(entry, ENTRY_TYPE) == TYPE_APIC && bytes_u8(entry, APIC_ID) != APIC_NO_ID &&
           bytes_u32(entry, APIC_FLAGS) & CPU_ENABLED;
}

/* Beside type 0 entries, which own the low IDs, firmware leaves type 9 ones that name no CPU. */
static bool is_usable_x2apic(struct bytes entry, bool has_apic_entries)
{
    uint32_t id = bytes_u32(entry, X2APIC_ID);
    return bytes_u32(entry, X2APIC_FLAGS) & CPU_ENABLED && id != X2APIC_NO_ID &&
           !(has_apic_entries && id < APIC_NO_ID);
}

static bool take_entry(struct bytes entry, bool has_apic_entries, struct cpu_list *list)
{
    switch (bytes_u8(entry, ENTRY_TYPE)) {
    case TYPE_APIC:
        return !is_usable_apic(entry) || cpu_list_add(list, bytes_u8(entry, APIC_ID));
    case TYPE_X2APIC:
        return !is_usable_x2apic(entry, has_apic_entries) ||
               cpu_list_add(list, bytes_u32(entry, X2APIC_ID));
    case TYPE_OVERRIDE:
        if (bytes_u64(entry, OVERRIDE_ADDRESS))
            list->apic_address = bytes_u64(entry, OVERRIDE_ADDRESS);
        return true;
    case TYPE_WAKEUP:
        list->mailbox_address = bytes_u64(entry, WAKEUP_MAILBOX);
        return true;
    default:
        return true;
    }
}

bool madt_parse(struct bytes madt, struct cpu_list *list)
{
    cpu_list_clear(list);
    uint32_t length = bytes_u32(madt, ACPI_LENGTH);
    if (length < MADT_ENTRIES || length > madt.size)
        return cpu_list_refuse(list, "the MADT has an impossible length of %u at offset %d", length,
                               ACPI_LENGTH);
    madt.size = length;
    list->apic_address = bytes_u32(madt, MADT_APIC_ADDRESS);

    bool has_apic_entries = false;
    size_t end = MADT_ENTRIES;
    for (struct bytes entry; (entry = entry_at(madt, end)).size; end += entry.size)
        has_apic_entries |= is_usable_apic(entry);
    if (!is_harmless_tail(bytes_from(madt, end)))
        return cpu_list_refuse(list,
                               "the MADT's entry at offset %zu (type %u, length %u, %zu bytes left)"
                               " is damaged, so a CPU might be missed",
                               end, bytes_u8(madt, end + ENTRY_TYPE),
                               bytes_u8(madt, end + ENTRY_LENGTH), madt.size - end);

    for (size_t offset = MADT_ENTRIES; offset < end;) {
        struct bytes entry = entry_at(madt, offset);
        if (!take_entry(entry, has_apic_entries, list))
            return false;
        offset += entry.size;
    }
    return list->count || cpu_list_refuse(list, "the MADT lists no enabled CPU");
}
