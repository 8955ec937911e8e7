/* Finds the RSDP, and tables through the XSDT or RSDT. */
#include "kernel/firmware/acpi.h"

#include "kernel/firmware/firmware.h"

#define RSDP_SIGNATURE "RSD PTR "

enum {
    RSDP_OEM = 9,
    RSDP_OEM_SIZE = 6,
    RSDP_REVISION = 15,
    RSDP_RSDT = 16,
    RSDP_OLD_SIZE = 20,
    RSDP_XSDT = 24,
    RSDP_SIZE = 36,
    RSDP_AREA_START = 0xE0000,
    RSDP_AREA_SIZE = 0x20000,
    ROOT_LIMIT = 32 << 10,
};

static struct bytes read_table(physical_reader read, uint64_t address, const char *signature,
                               size_t limit)
{
    /* Firmware leaves unused slots at 0, which is readable memory. */
    if (!address)
        return (struct bytes){0};
    struct bytes header = firmware_read(read, address, ACPI_HEADER_SIZE);
    if (!firmware_has_signature(header, signature))
        return (struct bytes){0};

    uint32_t length = bytes_u32(header, ACPI_LENGTH);
    if (length < ACPI_HEADER_SIZE || length > limit)
        return header;
    struct bytes table = firmware_read(read, address, length);
    return table.size ? table : header;
}

struct bytes acpi_table_at(const struct acpi *acpi, uint64_t address, const char *signature)
{
    return read_table(acpi->read, address, signature, ACPI_TABLE_LIMIT);
}

static bool open_root(struct acpi *acpi, uint64_t address, const char *signature, size_t entry_size)
{
    struct bytes root = read_table(acpi->read, address, signature, ROOT_LIMIT);
    if (!bytes_hold(root, ACPI_HEADER_SIZE, entry_size))
        return false;
    acpi->root = root;
    acpi->entry_size = entry_size;
    return true;
}

static bool open_rsdp(struct acpi *acpi, uint64_t address)
{
    if (!address)
        return false;
    struct bytes rsdp = firmware_read(acpi->read, address, RSDP_OLD_SIZE);
    if (!firmware_has_signature(rsdp, RSDP_SIGNATURE))
        return false;

    struct bytes extended = {0};
    if (bytes_u8(rsdp, RSDP_REVISION) >= 2)
        extended = firmware_read(acpi->read, address, RSDP_SIZE);
    uint64_t xsdt = bytes_u64(extended, RSDP_XSDT);

    /* A loader may copy only the old part, so an XSDT pointer with a wrong sum is tried last. */
    bool opened = (firmware_checksum_ok(extended, RSDP_SIZE) && open_root(acpi, xsdt, "XSDT", 8)) ||
                  open_root(acpi, bytes_u32(rsdp, RSDP_RSDT), "RSDT", 4) ||
                  open_root(acpi, xsdt, "XSDT", 8);
    if (opened)
        firmware_copy_name(acpi->oem, sizeof(acpi->oem), bytes_part(rsdp, RSDP_OEM, RSDP_OEM_SIZE));
    return opened;
}

/* The signature alone also occurs in the BIOS code that builds the table. */
bool acpi_is_rsdp(struct bytes candidate)
{
    return firmware_has_signature(candidate, RSDP_SIGNATURE) &&
           firmware_checksum_ok(candidate, RSDP_OLD_SIZE);
}

static bool open_in_area(struct acpi *acpi, uint64_t start, size_t size)
{
    uint64_t end = start + size;
    while (start < end) {
        uint64_t found = firmware_search(acpi->read, start, end - start, acpi_is_rsdp);
        if (!found)
            return false;
        if (open_rsdp(acpi, found))
            return true;
        start = found + FIRMWARE_SEARCH_STEP;
    }
    return false;
}

bool acpi_open(struct acpi *acpi, physical_reader read, uint64_t rsdp)
{
    *acpi = (struct acpi){.read = read};
    if (open_rsdp(acpi, rsdp))
        return true;
    uint64_t ebda = firmware_ebda(read);
    return (ebda && open_in_area(acpi, ebda, KIB)) ||
           open_in_area(acpi, RSDP_AREA_START, RSDP_AREA_SIZE);
}

struct bytes acpi_find(const struct acpi *acpi, const char *signature, unsigned skip)
{
    for (size_t offset = ACPI_HEADER_SIZE; bytes_hold(acpi->root, offset, acpi->entry_size);
         offset += acpi->entry_size) {
        uint64_t address = bytes_field(acpi->root, offset, acpi->entry_size);
        struct bytes table = acpi_table_at(acpi, address, signature);
        if (table.size && skip-- == 0)
            return table;
    }
    return (struct bytes){0};
}

bool acpi_checksum_ok(struct bytes table)
{
    return firmware_checksum_ok(table, bytes_u32(table, ACPI_LENGTH));
}
