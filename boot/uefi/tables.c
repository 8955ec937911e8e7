#include "boot/uefi/tables.h"

enum {
    SYSTEM_TABLE_ENTRY_COUNT = 104,
    SYSTEM_TABLE_ENTRIES = 112,
    SYSTEM_TABLE_SIZE = 120,
    ENTRY_POINTER = 16,
    ENTRY_SIZE = 24,
    ENTRY_LIMIT = 1024,
};

/* As two little-endian words. */
struct guid {
    uint64_t low, high;
};

static const struct guid acpi_2 = {0x11D3E4F18868E871, 0x81883CC7800022BC};
static const struct guid acpi_1 = {0x11D32D88EB9D2D30, 0x4DC13F279000169A};
static const struct guid smbios_3 = {0x4A2C9794F2FD1544, 0x94E320CFBBE52E99};
static const struct guid smbios_2 = {0x11D32D88EB9D2D31, 0x4DC13F279000169A};

static void fill(uint64_t *pointer, struct bytes entries, struct guid guid)
{
    for (size_t at = 0; at < entries.size && !*pointer; at += ENTRY_SIZE) {
        if (bytes_u64(entries, at) == guid.low && bytes_u64(entries, at + 8) == guid.high)
            *pointer = bytes_u64(entries, at + ENTRY_POINTER);
    }
}

void uefi_tables_find(physical_reader read, struct boot_info *info)
{
    if (!info->efi_system_table)
        return;
    struct bytes system = read(info->efi_system_table, SYSTEM_TABLE_SIZE);
    size_t count = smaller(bytes_u64(system, SYSTEM_TABLE_ENTRY_COUNT), ENTRY_LIMIT);
    struct bytes entries = read(bytes_u64(system, SYSTEM_TABLE_ENTRIES), count * ENTRY_SIZE);
    fill(&info->rsdp, entries, acpi_2);
    fill(&info->rsdp, entries, acpi_1);
    fill(&info->smbios, entries, smbios_3);
    fill(&info->smbios, entries, smbios_2);
}
