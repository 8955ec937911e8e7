/* Reads boot_params, as in Linux's Documentation/arch/x86/zero-page.rst and boot.rst. */
#include "boot/linux/params.h"

#define HEADER_MAGIC 0x53726448
#define EFI_64_SIGNATURE 0x34364C45
#define NO_TABLE UINT64_MAX

enum {
    SCREEN_TYPE = 0x0F,
    SCREEN_WIDTH = 0x12,
    SCREEN_HEIGHT = 0x14,
    SCREEN_BITS = 0x16,
    SCREEN_BASE = 0x18,
    SCREEN_PITCH = 0x24,
    SCREEN_CAPABILITIES = 0x36,
    SCREEN_BASE_HIGH = 0x3A,
    TYPE_VESA = 0x23,
    TYPE_EFI = 0x70,
    CAPABILITY_64_BIT_BASE = 2,

    PARAMS_RSDP = 0x70,
    PARAMS_INITRD_HIGH = 0xC0,
    PARAMS_INITRD_SIZE_HIGH = 0xC4,
    PARAMS_COMMAND_LINE_HIGH = 0xC8,
    PARAMS_EFI_SIGNATURE = 0x1C0,
    PARAMS_EFI_SYSTEM_TABLE = 0x1C4,
    PARAMS_EFI_SYSTEM_TABLE_HIGH = 0x1D8,
    PARAMS_E820_COUNT = 0x1E8,
    PARAMS_MAGIC = 0x202,
    PARAMS_LOADER_TYPE = 0x210,
    PARAMS_INITRD = 0x218,
    PARAMS_INITRD_SIZE = 0x21C,
    PARAMS_COMMAND_LINE = 0x228,
    PARAMS_SETUP_DATA = 0x250,
    PARAMS_E820_TABLE = 0x2D0,
    PARAMS_SIZE = 4096,
    E820_LIMIT = 128,
    LOADER_KEXEC = 0xD, /* by either system call; the low nibble is a version */

    /* A list of further data. */
    DATA_NEXT = 0,
    DATA_TYPE = 8,
    DATA_LENGTH = 12,
    DATA_HEAD_SIZE = 16,
    DATA_MORE_E820 = 1,
    DATA_EFI = 4,
    EFI_TABLES = 16,
    EFI_SMBIOS = 24,
    DATA_COUNT_LIMIT = 64,
    DATA_LENGTH_LIMIT = 1 << 20,
};

static uint64_t split_field(struct bytes params, size_t low, size_t high)
{
    return (uint64_t)bytes_u32(params, high) << 32 | bytes_u32(params, low);
}

/* The body of the first entry of that type; empty if there is none. */
static struct bytes find_setup_data(physical_reader read, struct bytes params, uint32_t type)
{
    uint64_t address = bytes_u64(params, PARAMS_SETUP_DATA);
    for (unsigned count = 0; address && count < DATA_COUNT_LIMIT; count++) {
        struct bytes head = read(address, DATA_HEAD_SIZE);
        if (bytes_u32(head, DATA_TYPE) == type)
            return read(address + DATA_HEAD_SIZE,
                        smaller(bytes_u32(head, DATA_LENGTH), DATA_LENGTH_LIMIT));
        address = bytes_u64(head, DATA_NEXT);
    }
    return (struct bytes){0};
}

static void take_memory(physical_reader read, struct bytes params, struct boot_info *info)
{
    size_t count = smaller(bytes_u8(params, PARAMS_E820_COUNT), E820_LIMIT);
    const struct bytes tables[] = {bytes_part(params, PARAMS_E820_TABLE, count * BOOT_E820_SIZE),
                                   find_setup_data(read, params, DATA_MORE_E820)};
    for (int available = 1; available >= 0; available--) {
        for (size_t i = 0; i < COUNT_OF(tables); i++) {
            for (size_t at = 0; at < tables[i].size; at += BOOT_E820_SIZE)
                boot_info_add_e820(info, bytes_part(tables[i], at, BOOT_E820_SIZE), available);
        }
    }
}

static void take_firmware(physical_reader read, struct bytes params, struct boot_info *info)
{
    info->rsdp = bytes_u64(params, PARAMS_RSDP);
    if (bytes_u32(params, PARAMS_EFI_SIGNATURE) != EFI_64_SIGNATURE)
        return;
    info->efi_system_table =
        split_field(params, PARAMS_EFI_SYSTEM_TABLE, PARAMS_EFI_SYSTEM_TABLE_HIGH);
    /* Linux has had firmware make its pointers virtual, so kexec passes the physical ones. */
    struct bytes kexec = find_setup_data(read, params, DATA_EFI);
    info->efi_configuration_table = bytes_u64(kexec, EFI_TABLES);
    if (bytes_u64(kexec, EFI_SMBIOS) != NO_TABLE)
        info->smbios = bytes_u64(kexec, EFI_SMBIOS);
}

static struct screen_config screen_of(struct bytes params, const struct boot_info *info)
{
    uint8_t type = bytes_u8(params, SCREEN_TYPE);
    if (type != TYPE_VESA && type != TYPE_EFI)
        return boot_info_text_screen(info);
    bool is_wide = bytes_u32(params, SCREEN_CAPABILITIES) & CAPABILITY_64_BIT_BASE;
    return (struct screen_config){
        .kind = SCREEN_FRAMEBUFFER,
        .address = is_wide ? split_field(params, SCREEN_BASE, SCREEN_BASE_HIGH)
                           : bytes_u32(params, SCREEN_BASE),
        .width = bytes_u16(params, SCREEN_WIDTH),
        .height = bytes_u16(params, SCREEN_HEIGHT),
        .pitch = bytes_u16(params, SCREEN_PITCH),
        .pixel_size = (bytes_u16(params, SCREEN_BITS) + 7U) / 8,
    };
}

void linux_parse(physical_reader read, uint64_t params_address, struct boot_info *info)
{
    info->loader = "linux";
    struct bytes params = read(params_address, PARAMS_SIZE);
    if (bytes_u32(params, PARAMS_MAGIC) != HEADER_MAGIC)
        boot_info_fail(info, "loader", "the loader's boot_params at 0x%lx have no setup header",
                       params_address);

    /* Even then, since `then=` and `console=` are wanted most when the hand-over has failed. */
    uint64_t line = split_field(params, PARAMS_COMMAND_LINE, PARAMS_COMMAND_LINE_HIGH);
    boot_info_add_options(info, boot_info_read_line(read, line, SIZE_MAX, info));
    take_memory(read, params, info);
    take_firmware(read, params, info);
    info->by_kexec = bytes_u8(params, PARAMS_LOADER_TYPE) >> 4 == LOADER_KEXEC;
    info->screen = screen_of(params, info);

    uint64_t size = split_field(params, PARAMS_INITRD_SIZE, PARAMS_INITRD_SIZE_HIGH);
    if (size)
        boot_info_add_module(
            info, (struct boot_module){split_field(params, PARAMS_INITRD, PARAMS_INITRD_HIGH),
                                       .size = size});
    boot_info_take_page_tables(info);
}
