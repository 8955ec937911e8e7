/* The input is memory from the loader's pointer: an entry point, then the structures. */
#include <assert.h>
#include <string.h>

#include "kernel/firmware/smbios.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/firmware_tables.h"
#include "tests/support/physical_memory.h"

enum {
    BASE = 0x10000,
    ENTRY_ROOM = 32,
};

static void check_name(const char *name, size_t capacity)
{
    size_t length = strnlen(name, capacity);
    assert(length < capacity);
    assert(!length || (name[0] != ' ' && name[length - 1] != ' '));
    for (size_t i = 0; i < length; i++)
        assert(name[i] >= ' ' && name[i] <= '~');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    physical_memory_put(BASE, data, size);
    struct smbios_names names;
    memset(&names, 0xFF, sizeof(names));
    smbios_read(physical_memory_read, BASE, &names);

    check_name(names.maker, sizeof(names.maker));
    check_name(names.product, sizeof(names.product));
    check_name(names.firmware_maker, sizeof(names.firmware_maker));
    check_name(names.firmware_version, sizeof(names.firmware_version));
    assert(physical_memory_largest_read() <= MIB);
    physical_memory_clear();
    return 0;
}

void fuzz_seeds(void)
{
    static struct table image, table;
    table_smbios_structure(&table, 0, "Firmware maker", " 1.2 ");
    table_smbios_structure(&table, 4, NULL, NULL);
    table_smbios_structure(&table, 1, "Maker", "Default string");
    table_smbios_structure(&table, 2, "Board maker", "Board");
    table_smbios_structure(&table, 127, NULL, NULL);

    for (unsigned version = 2; version <= 3; version++) {
        table_smbios_entry(&image, version, BASE + ENTRY_ROOM, (uint32_t)table.size);
        image.size = ENTRY_ROOM;
        table_append(&image, table.data, table.size);
        fuzz_seed(image.data, image.size);
    }
}
