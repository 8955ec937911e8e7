/* Lists the CPUs without ACPI, by the MultiProcessor Specification 1.4, chapters 4 and 5. */
#include "kernel/firmware/cpu_list.h"
#include "kernel/firmware/firmware.h"

#define DEFAULT_APIC_ADDRESS 0xFEE00000u

enum {
    POINTER_TABLE = 4,
    POINTER_PARAGRAPHS = 8,
    POINTER_DEFAULT_CONFIGURATION = 11,
    POINTER_SIZE = 16,

    TABLE_LENGTH = 4,
    TABLE_APIC_ADDRESS = 36,
    TABLE_ENTRIES = 44,

    TYPE_PROCESSOR = 0,
    PROCESSOR_ID = 1,
    PROCESSOR_FLAGS = 3,
    PROCESSOR_SIZE = 20,
    PROCESSOR_ENABLED = 1,
    PROCESSOR_NO_ID = 0xFF,

    TYPE_LAST = 4,
    OTHER_ENTRY_SIZE = 8,
};

static bool is_floating_pointer(struct bytes candidate)
{
    return firmware_has_signature(candidate, "_MP_") &&
           bytes_u8(candidate, POINTER_PARAGRAPHS) == 1 &&
           firmware_checksum_ok(candidate, POINTER_SIZE);
}

uint64_t mp_table_search(physical_reader read)
{
    uint64_t ebda = firmware_ebda(read);
    const struct {
        uint64_t start;
        size_t size;
    } areas[] = {
        {0, KIB},
        {639 * KIB, KIB},
        {BIOS_ROM_START, BIOS_ROM_SIZE},
        {ebda, ebda ? KIB : 0},
    };
    for (size_t i = 0; i < COUNT_OF(areas); i++) {
        uint64_t found = firmware_search(read, areas[i].start, areas[i].size, is_floating_pointer);
        if (found)
            return found;
    }
    return 0;
}

/* Goes by the table's length, since firmware gets the count of entries wrong. */
static bool take_entries(struct bytes table, struct cpu_list *list)
{
    for (size_t offset = TABLE_ENTRIES; offset < table.size;) {
        uint8_t type = bytes_u8(table, offset);
        struct bytes entry =
            bytes_part(table, offset, type == TYPE_PROCESSOR ? PROCESSOR_SIZE : OTHER_ENTRY_SIZE);
        if (type > TYPE_LAST || !entry.size)
            return cpu_list_refuse(list,
                                   "the MP table's entry at offset %zu (type %u) is damaged, so a "
                                   "CPU might be missed",
                                   offset, type);

        uint8_t id = bytes_u8(entry, PROCESSOR_ID);
        if (type == TYPE_PROCESSOR && bytes_u8(entry, PROCESSOR_FLAGS) & PROCESSOR_ENABLED &&
            id != PROCESSOR_NO_ID && !cpu_list_add(list, id))
            return false;
        offset += entry.size;
    }
    return list->count || cpu_list_refuse(list, "the MP table lists no enabled CPU");
}

bool mp_table_parse(physical_reader read, uint64_t floating_pointer, struct cpu_list *list)
{
    cpu_list_clear(list);
    struct bytes pointer = firmware_read(read, floating_pointer, POINTER_SIZE);
    if (!is_floating_pointer(pointer))
        return cpu_list_refuse(list, "there is no MP floating pointer at 0x%lx", floating_pointer);

    /* Every default configuration has two CPUs and no table. */
    if (bytes_u8(pointer, POINTER_DEFAULT_CONFIGURATION)) {
        list->apic_address = DEFAULT_APIC_ADDRESS;
        return cpu_list_add(list, 0) && cpu_list_add(list, 1);
    }

    uint32_t address = bytes_u32(pointer, POINTER_TABLE);
    struct bytes head = firmware_read(read, address, TABLE_ENTRIES);
    if (!address || !firmware_has_signature(head, "PCMP"))
        return cpu_list_refuse(list, "there is no MP table at 0x%x, where its pointer leads",
                               address);

    uint16_t length = bytes_u16(head, TABLE_LENGTH);
    struct bytes table = firmware_read(read, address, length);
    if (table.size < TABLE_ENTRIES)
        return cpu_list_refuse(list, "the MP table has an impossible length of %u at offset %d",
                               length, TABLE_LENGTH);
    /* Unlike ACPI's sums, Linux enforces this one, so a wrong one means overwritten memory. */
    if (!firmware_checksum_ok(table, length))
        return cpu_list_refuse(list, "the MP table at 0x%x has a wrong checksum", address);

    list->apic_address = bytes_u32(table, TABLE_APIC_ADDRESS);
    return take_entries(table, list);
}
