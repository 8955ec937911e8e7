/* Reads UEFI's memory map and configuration table, as plain bytes. */
#include "boot/uefi/tables.h"

#include "kernel/cpu/paging.h"
#include "kernel/memory.h"

/* UEFI Specification, GetMemoryMap. */
enum {
    DESCRIPTOR_START = 8,
    DESCRIPTOR_PAGES = 24,
    DESCRIPTOR_ATTRIBUTES = 32,
    DESCRIPTOR_SIZE = 40,

    /* Sets of memory types. */
    TYPES_LOADER = 1 << 1 | 1 << 2,
    TYPES_BOOT_SERVICES = 1 << 3 | 1 << 4,
    TYPES_FREE = 1 << 7,

    WRITE_BACK = 0x8,
    /* CXL or high-bandwidth memory, whose latency would show in every time. */
    SPECIFIC_PURPOSE = 0x40000,
};

static void add_ranges(struct bytes map, size_t step, unsigned types, struct memory_range bounds,
                       struct memory_map *free_memory)
{
    for (size_t at = 0; step >= DESCRIPTOR_SIZE && bytes_hold(map, at, step); at += step) {
        uint32_t type = bytes_u32(map, at);
        uint64_t attributes = bytes_u64(map, at + DESCRIPTOR_ATTRIBUTES);
        uint64_t start = smaller(bytes_u64(map, at + DESCRIPTOR_START), bounds.end);
        uint64_t pages = smaller(bytes_u64(map, at + DESCRIPTOR_PAGES), bounds.end / PAGE_SIZE);
        uint64_t end = smaller(start + pages * PAGE_SIZE, bounds.end);
        start = larger(start, bounds.start);
        if (type < 32 && types >> type & 1 && start < end &&
            (attributes & (WRITE_BACK | SPECIFIC_PURPOSE)) == WRITE_BACK)
            memory_map_add(free_memory, start, end - start);
    }
}

void uefi_memory_take(struct bytes map, size_t step, struct boot_info *info)
{
    /*
     * APs need a low page. Failing a free one, a shell or boot manager has no more use for its
     * own. Firmware's comes last, since some firmware goes on using it.
     */
    static const unsigned low_choices[] = {TYPES_FREE, TYPES_LOADER, TYPES_BOOT_SERVICES};
    for (size_t i = 0; i < COUNT_OF(low_choices) && !info->free_memory.count; i++) {
        add_ranges(map, step, low_choices[i], MEMORY_REAL_MODE, &info->free_memory);
        boot_info_reserve_own(info);
    }
    add_ranges(map, step, TYPES_FREE, (struct memory_range){MIB, PAGING_LIMIT}, &info->free_memory);
}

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
    uint64_t address = info->efi_configuration_table ? info->efi_configuration_table
                                                     : bytes_u64(system, SYSTEM_TABLE_ENTRIES);
    struct bytes entries = read(address, count * ENTRY_SIZE);
    fill(&info->rsdp, entries, acpi_2);
    fill(&info->rsdp, entries, acpi_1);
    fill(&info->smbios, entries, smbios_3);
    fill(&info->smbios, entries, smbios_2);
}
