/* Reads the machine's names from SMBIOS (DMTF DSP0134). */
#include "kernel/firmware/smbios.h"

#include "kernel/firmware/firmware.h"
#include "kernel/lib/string.h"

enum {
    ENTRY_3_TABLE_SIZE = 12,
    ENTRY_3_TABLE = 16,
    ENTRY_3_SIZE = 24,

    /* A version 2 entry point ends in the older "_DMI_" one, which has a checksum of its own. */
    ENTRY_2_DMI = 16,
    DMI_TABLE_SIZE = 6,
    DMI_TABLE = 8,
    DMI_SIZE = 15,

    TABLE_LIMIT = 1 << 20,

    STRUCTURE_TYPE = 0,
    STRUCTURE_LENGTH = 1,
    STRUCTURE_HEAD_SIZE = 4,
    /* The same in all three types; the firmware's name is its version. */
    STRUCTURE_MAKER = 4,
    STRUCTURE_NAME = 5,

    TYPE_FIRMWARE = 0,
    TYPE_SYSTEM = 1,
    TYPE_BOARD = 2,
    TYPE_END = 127,

    NAME_SIZE = sizeof(((struct smbios_names *)0)->maker),
};

/* What boards sold without a case leave where the system's name belongs. */
static const char *const placeholders[] = {
    "To Be Filled By O.E.M.", "To be filled by O.E.M.", "Default string",
    "System manufacturer",    "System Product Name",    "Not Specified",
};

static bool is_entry_3(struct bytes candidate)
{
    return firmware_has_signature(candidate, "_SM3_") &&
           firmware_checksum_ok(candidate, ENTRY_3_SIZE);
}

static bool is_dmi_entry(struct bytes candidate)
{
    return firmware_has_signature(candidate, "_DMI_") && firmware_checksum_ok(candidate, DMI_SIZE);
}

static struct bytes read_table(physical_reader read, uint64_t address, uint32_t size)
{
    return firmware_read(read, address, address ? smaller(size, TABLE_LIMIT) : 0);
}

/* Sums only tell an entry point from other bytes during a search; a loader's needs none. */
static struct bytes table_of(physical_reader read, uint64_t entry_point)
{
    if (!entry_point)
        return (struct bytes){0};
    struct bytes entry = firmware_read(read, entry_point, DMI_SIZE);
    if (firmware_has_signature(entry, "_SM3_")) {
        entry = firmware_read(read, entry_point, ENTRY_3_SIZE);
        return read_table(read, bytes_u64(entry, ENTRY_3_TABLE),
                          bytes_u32(entry, ENTRY_3_TABLE_SIZE));
    }
    if (firmware_has_signature(entry, "_SM_"))
        entry = firmware_read(read, entry_point + ENTRY_2_DMI, DMI_SIZE);
    if (!firmware_has_signature(entry, "_DMI_"))
        return (struct bytes){0};
    return read_table(read, bytes_u32(entry, DMI_TABLE), bytes_u16(entry, DMI_TABLE_SIZE));
}

/* The first structure of this type with its strings, which end in two NULs; empty if none. */
static struct bytes find_structure(struct bytes table, uint8_t type)
{
    size_t offset = 0;
    while (bytes_u8(table, offset + STRUCTURE_LENGTH) >= STRUCTURE_HEAD_SIZE &&
           bytes_u8(table, offset + STRUCTURE_TYPE) != TYPE_END) {
        size_t end = offset + bytes_u8(table, offset + STRUCTURE_LENGTH);
        while (bytes_u16(table, end))
            end++;
        end += 2;
        if (bytes_u8(table, offset + STRUCTURE_TYPE) == type)
            return bytes_part(table, offset, smaller(end, table.size) - offset);
        offset = end;
    }
    return (struct bytes){0};
}

/* Fills `name`, if it is still empty, with the string whose number stands in this field. */
static void take_string(char name[static NAME_SIZE], struct bytes structure, size_t field)
{
    size_t offset = bytes_u8(structure, STRUCTURE_LENGTH);
    unsigned number = field < offset ? bytes_u8(structure, field) : 0;
    if (name[0] || !number)
        return;
    for (; number > 1 && offset < structure.size; offset++)
        number -= bytes_u8(structure, offset) == 0;
    firmware_copy_name(name, NAME_SIZE, bytes_from(structure, offset));

    for (size_t i = 0; i < COUNT_OF(placeholders); i++) {
        if (strcmp(name, placeholders[i]) == 0)
            name[0] = '\0';
    }
}

void smbios_read(physical_reader read, uint64_t entry_point, struct smbios_names *names)
{
    struct bytes table = table_of(read, entry_point);
    if (!table.size)
        table = table_of(read, firmware_search(read, BIOS_ROM_START, BIOS_ROM_SIZE, is_entry_3));
    if (!table.size)
        table = table_of(read, firmware_search(read, BIOS_ROM_START, BIOS_ROM_SIZE, is_dmi_entry));

    *names = (struct smbios_names){0};
    struct bytes firmware = find_structure(table, TYPE_FIRMWARE);
    take_string(names->firmware_maker, firmware, STRUCTURE_MAKER);
    take_string(names->firmware_version, firmware, STRUCTURE_NAME);

    static const uint8_t machine_types[] = {TYPE_SYSTEM, TYPE_BOARD};
    for (size_t i = 0; i < COUNT_OF(machine_types); i++) {
        struct bytes machine = find_structure(table, machine_types[i]);
        take_string(names->maker, machine, STRUCTURE_MAKER);
        take_string(names->product, machine, STRUCTURE_NAME);
    }
}
