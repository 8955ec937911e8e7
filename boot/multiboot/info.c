/* Reads the information that a Multiboot 1 or 2 loader passes, as plain bytes. */
#include "boot/multiboot/info.h"

#include "boot/uefi/tables.h"
#include "kernel/firmware/acpi.h"
#include "kernel/memory.h"

#define INFORMATION_LIMIT (4 * MIB)
#define KEXEC_LENGTH 5

enum {
    FRAMEBUFFER_RGB = 1,
    FRAMEBUFFER_TEXT = 2,
};

/* Multiboot Specification 0.6.96, section 3.3. */
enum {
    V1_HAS_MEMORY_SIZES = 1 << 0,
    V1_HAS_COMMAND_LINE = 1 << 2,
    V1_HAS_MODULES = 1 << 3,
    V1_HAS_MEMORY_MAP = 1 << 6,
    V1_HAS_LOADER_NAME = 1 << 9,
    V1_HAS_FRAMEBUFFER = 1 << 12,
    V1_LOW_MEMORY = 4,
    V1_HIGH_MEMORY = 8,
    V1_COMMAND_LINE = 16,
    V1_MODULE_COUNT = 20,
    V1_MODULES = 24,
    V1_MEMORY_MAP_SIZE = 44,
    V1_MEMORY_MAP = 48,
    V1_LOADER_NAME = 64,
    V1_FRAMEBUFFER = 88,
    V1_SIZE = 116,
    V1_MODULE_SIZE = 16,
};

/* Multiboot2 Specification 2.0, section 3.6. */
enum {
    TAG_END = 0,
    TAG_COMMAND_LINE = 1,
    TAG_LOADER_NAME = 2,
    TAG_MODULE = 3,
    TAG_MEMORY_MAP = 6,
    TAG_FRAMEBUFFER = 8,
    TAG_EFI_64_SYSTEM_TABLE = 12,
    TAG_OLD_RSDP = 14,
    TAG_NEW_RSDP = 15,
    TAG_EFI_MEMORY_MAP = 17,
    TAG_HEAD_SIZE = 8,
};

/* Both versions lay out a framebuffer alike. */
enum {
    FRAMEBUFFER_PITCH = 8,
    FRAMEBUFFER_WIDTH = 12,
    FRAMEBUFFER_HEIGHT = 16,
    FRAMEBUFFER_BITS = 20,
    FRAMEBUFFER_TYPE = 21,
    FRAMEBUFFER_SIZE = 22,
};

static void take_command_line(physical_reader read, uint64_t address, size_t limit,
                              struct boot_info *info)
{
    boot_info_add_options(info, cmdline_skip_path(boot_info_read_line(read, address, limit, info)));
}

static bool names_kexec(struct bytes name)
{
    return name.size >= KEXEC_LENGTH &&
           word_is((struct word){(const char *)name.data, KEXEC_LENGTH}, "kexec");
}

static void take_module(struct bytes bounds, uint64_t name, size_t name_length,
                        struct boot_info *info)
{
    uint32_t start = bytes_u32(bounds, 0);
    uint32_t end = bytes_u32(bounds, 4);
    if (end < start)
        boot_info_fail(info, "loader", "the loader gave a module that ends before it starts");
    else
        boot_info_add_module(info, (struct boot_module){start, end - start, name, name_length});
}

static struct screen_config screen_of(struct bytes framebuffer)
{
    uint8_t type = bytes_u8(framebuffer, FRAMEBUFFER_TYPE);
    if (type != FRAMEBUFFER_RGB && type != FRAMEBUFFER_TEXT)
        return (struct screen_config){.kind = SCREEN_NONE};
    return (struct screen_config){
        .kind = type == FRAMEBUFFER_RGB ? SCREEN_FRAMEBUFFER : SCREEN_VGA_TEXT,
        .address = bytes_u64(framebuffer, 0),
        .width = bytes_u32(framebuffer, FRAMEBUFFER_WIDTH),
        .height = bytes_u32(framebuffer, FRAMEBUFFER_HEIGHT),
        .pitch = bytes_u32(framebuffer, FRAMEBUFFER_PITCH),
        .pixel_size = (bytes_u8(framebuffer, FRAMEBUFFER_BITS) + 7U) / 8,
    };
}

static struct bytes read_bounded(physical_reader read, uint64_t address, uint64_t size,
                                 struct boot_info *info)
{
    struct bytes range = size <= INFORMATION_LIMIT ? read(address, size) : (struct bytes){0};
    if (range.size != size)
        boot_info_fail(info, "loader", "the loader's information at 0x%lx cannot be read", address);
    return range;
}

/*
 * Version 1 cannot pass the RSDP on, and UEFI keeps none where a BIOS would. It lies in memory of
 * one of ACPI's two types, and not always on 16 bytes.
 */
static uint64_t search_acpi_memory(physical_reader read, struct bytes entry)
{
    uint32_t type = bytes_u32(entry, E820_TYPE);
    if (type != E820_ACPI && type != E820_ACPI_NVS)
        return 0;
    uint64_t start = bytes_u64(entry, 0), size = bytes_u64(entry, E820_LENGTH), found = 0;
    for (uint64_t offset = 0; offset < size && !found; offset += PAGE_SIZE) {
        struct bytes page = read(start + offset, smaller(size - offset, PAGE_SIZE));
        if (!page.size)
            break;
        /* The last, since the RSDP of ACPI 1.0 comes just before its successor. */
        for (size_t at = 0; at < page.size; at += 4) {
            if (acpi_is_rsdp(bytes_from(page, at)))
                found = start + offset + at;
        }
    }
    return found;
}

static void take_v1_memory(physical_reader read, struct bytes head, struct boot_info *info)
{
    uint32_t flags = bytes_u32(head, 0);
    if (!(flags & V1_HAS_MEMORY_MAP)) {
        if (flags & V1_HAS_MEMORY_SIZES) {
            memory_map_add(&info->free_memory, 0, bytes_u32(head, V1_LOW_MEMORY) * KIB);
            memory_map_add(&info->free_memory, MIB, bytes_u32(head, V1_HIGH_MEMORY) * KIB);
        }
        return;
    }
    struct bytes map = read_bounded(read, bytes_u32(head, V1_MEMORY_MAP),
                                    bytes_u32(head, V1_MEMORY_MAP_SIZE), info);
    for (int available = 1; available >= 0; available--) {
        for (size_t at = 0; at < map.size; at += 4 + (size_t)bytes_u32(map, at))
            boot_info_add_e820(info, bytes_part(map, at + 4, bytes_u32(map, at)), available);
    }
    if (acpi_open(&(struct acpi){0}, read, 0))
        return;
    for (size_t at = 0; at < map.size && !info->rsdp; at += 4 + (size_t)bytes_u32(map, at))
        info->rsdp = search_acpi_memory(read, bytes_part(map, at + 4, bytes_u32(map, at)));
}

static void parse_v1(physical_reader read, uint32_t address, struct boot_info *info)
{
    struct bytes head = read_bounded(read, address, V1_SIZE, info);
    uint32_t flags = bytes_u32(head, 0);
    if (flags & V1_HAS_COMMAND_LINE)
        take_command_line(read, bytes_u32(head, V1_COMMAND_LINE), SIZE_MAX, info);
    if (flags & V1_HAS_LOADER_NAME)
        info->by_kexec = names_kexec(read(bytes_u32(head, V1_LOADER_NAME), KEXEC_LENGTH));
    take_v1_memory(read, head, info);

    uint64_t count = flags & V1_HAS_MODULES ? bytes_u32(head, V1_MODULE_COUNT) : 0;
    struct bytes modules =
        read_bounded(read, bytes_u32(head, V1_MODULES), count * V1_MODULE_SIZE, info);
    for (size_t at = 0; at < modules.size; at += V1_MODULE_SIZE) {
        uint32_t name = bytes_u32(modules, at + 8);
        take_module(bytes_part(modules, at, 8), name,
                    boot_info_string_length(read, name, BOOT_NAME_LIMIT), info);
    }
    info->screen = flags & V1_HAS_FRAMEBUFFER
                       ? screen_of(bytes_part(head, V1_FRAMEBUFFER, FRAMEBUFFER_SIZE))
                       : boot_info_text_screen(info);
}

static void take_v2_memory(struct bytes body, struct boot_info *info)
{
    size_t step = bytes_u32(body, 0);
    for (int available = 1; step >= BOOT_E820_SIZE && available >= 0; available--) {
        for (size_t at = 8; at < body.size; at += step)
            boot_info_add_e820(info, bytes_part(body, at, step), available);
    }
}

static void take_tag(physical_reader read, uint32_t type, struct bytes body, uint64_t address,
                     struct boot_info *info)
{
    if (type == TAG_COMMAND_LINE)
        take_command_line(read, address, body.size, info);
    else if (type == TAG_LOADER_NAME)
        info->by_kexec = names_kexec(body);
    else if (type == TAG_MODULE && body.size >= 8)
        take_module(body, address + 8, boot_info_string_length(read, address + 8, body.size - 8),
                    info);
    else if (type == TAG_MEMORY_MAP)
        take_v2_memory(body, info);
    else if (type == TAG_FRAMEBUFFER)
        info->screen = screen_of(body);
    else if (type == TAG_EFI_64_SYSTEM_TABLE)
        info->efi_system_table = bytes_u64(body, 0);
    else if (type == TAG_NEW_RSDP || (type == TAG_OLD_RSDP && !info->rsdp))
        info->rsdp = address;
}

static void parse_v2(physical_reader read, uint32_t address, struct boot_info *info)
{
    struct bytes tags = read_bounded(read, address, bytes_u32(read(address, 4), 0), info);
    struct bytes efi_map = {0};
    for (size_t at = 8;;) {
        size_t size = bytes_u32(tags, at + 4);
        if (size < TAG_HEAD_SIZE || !bytes_hold(tags, at, size)) {
            boot_info_fail(info, "loader", "the loader's information is damaged at offset %zu", at);
            break;
        }
        if (bytes_u32(tags, at) == TAG_END)
            break;
        struct bytes body = bytes_part(tags, at + TAG_HEAD_SIZE, size - TAG_HEAD_SIZE);
        if (bytes_u32(tags, at) == TAG_EFI_MEMORY_MAP && body.size > 8)
            efi_map = body;
        take_tag(read, bytes_u32(tags, at), body, (uint64_t)address + at + TAG_HEAD_SIZE, info);
        at += align_up(size, 8);
    }
    /* GRUB's own map calls firmware's boot-time memory free, though some firmware still uses it. */
    if (efi_map.size) {
        info->free_memory.count = 0;
        uefi_memory_take(bytes_from(efi_map, 8), bytes_u32(efi_map, 0), info);
    }
    memory_map_remove(&info->free_memory, address, tags.size);
    if (info->screen.kind == SCREEN_NONE)
        info->screen = boot_info_text_screen(info);
}

void multiboot_parse(physical_reader read, uint32_t magic, uint32_t address, struct boot_info *info)
{
    info->loader = magic == MULTIBOOT_2_MAGIC ? "multiboot2" : "multiboot1";
    if (magic == MULTIBOOT_1_MAGIC)
        parse_v1(read, address, info);
    else if (magic == MULTIBOOT_2_MAGIC)
        parse_v2(read, address, info);
    else
        boot_info_fail(info, "loader", "the loader's magic number 0x%x is not Multiboot's", magic);

    boot_info_take_page_tables(info);
}
