/* The adapter for UEFI: gathers what the kernel needs, then takes the machine from firmware. */
#include "boot/efi_files.h"
#include "boot/uefi_options.h"
#include "boot/unicode.h"
#include "kernel/memory.h"
#include "kernel/paging.h"

enum {
    EXIT_ATTEMPTS = 8,
    /* After a failed exit nothing can be allocated, so the buffer must allow for growth. */
    SPARE_DESCRIPTORS = 64,
    MESSAGE_STALL_US = 10000000,
};

struct firmware_map {
    uint8_t *descriptors;
    UINTN capacity, size, key, step;
};

static struct boot_info info;
static struct options options;
/* Firmware's stack lies outside our page tables. */
static _Alignas(16) uint8_t stack[0x10000];

static void read_input(EFI_BOOT_SERVICES *services, const EFI_LOADED_IMAGE *image)
{
    struct efi_volume volume = {.services = services, .info = &info};
    efi_files_open(&volume, image);
    uefi_options_add_file(&info, efi_files_read_optional(&volume, UEFI_OPTIONS_FILE));
    uefi_options_add_load_options(&info,
                                  (struct bytes){image->LoadOptions, image->LoadOptionsSize});

    options_set_defaults(&options);
    options_parse(&options, info.options);
    efi_files_add_modules(&volume, options.ucode);
    info.reads_files = true;
}

static struct screen_config screen_of(const EFI_GRAPHICS_OUTPUT_PROTOCOL_MODE *mode)
{
    if (!mode || !mode->Info || !mode->FrameBufferBase || mode->Info->PixelFormat >= PixelBltOnly)
        return (struct screen_config){.kind = SCREEN_NONE};
    const EFI_GRAPHICS_OUTPUT_MODE_INFORMATION *format = mode->Info;
    const EFI_PIXEL_BITMASK *masks = &format->PixelInformation;
    uint32_t used = UINT32_MAX;
    if (format->PixelFormat == PixelBitMask)
        used = masks->RedMask | masks->GreenMask | masks->BlueMask | masks->ReservedMask;
    uint32_t pixel_size = (32 - (uint32_t)__builtin_clz(used | 1) + 7) / 8;
    return (struct screen_config){SCREEN_FRAMEBUFFER,
                                  mode->FrameBufferBase,
                                  format->HorizontalResolution,
                                  format->VerticalResolution,
                                  format->PixelsPerScanLine * pixel_size,
                                  pixel_size};
}

/* The first output may be firmware's console splitter, which has no framebuffer. */
static void find_screen(EFI_BOOT_SERVICES *services)
{
    EFI_GUID protocol = EFI_GRAPHICS_OUTPUT_PROTOCOL_GUID;
    EFI_HANDLE *handles;
    UINTN count;
    if (services->LocateHandleBuffer(ByProtocol, &protocol, NULL, &count, &handles))
        return;
    for (UINTN i = 0; i < count && info.screen.kind == SCREEN_NONE; i++) {
        EFI_GRAPHICS_OUTPUT_PROTOCOL *output;
        if (!services->HandleProtocol(handles[i], &protocol, (void **)&output))
            info.screen = screen_of(output->Mode);
    }
    services->FreePool(handles);
}

static EFI_STATUS read_map(EFI_BOOT_SERVICES *services, struct firmware_map *map)
{
    UINT32 version;
    map->size = map->capacity;
    return services->GetMemoryMap(&map->size, (EFI_MEMORY_DESCRIPTOR *)map->descriptors, &map->key,
                                  &map->step, &version);
}

static EFI_STATUS allocate_for_exit(EFI_BOOT_SERVICES *services, struct firmware_map *map)
{
    EFI_PHYSICAL_ADDRESS pool = MEMORY_32_BIT.end - 1;
    EFI_STATUS status = services->AllocatePages(AllocateMaxAddress, EfiLoaderData,
                                                PAGING_POOL_SIZE / PAGE_SIZE, &pool);
    if (status)
        return status;
    info.page_table_pool = pool;

    read_map(services, map);
    map->capacity =
        map->size + SPARE_DESCRIPTORS * larger(map->step, sizeof(EFI_MEMORY_DESCRIPTOR));
    return services->AllocatePool(EfiLoaderData, map->capacity, (void **)&map->descriptors);
}

/* Any of firmware's timers may change the map, and with it the key, between the two calls. */
static EFI_STATUS leave_firmware(EFI_BOOT_SERVICES *services, EFI_HANDLE handle,
                                 struct firmware_map *map)
{
    EFI_STATUS status = EFI_INVALID_PARAMETER;
    for (unsigned attempt = 0; attempt < EXIT_ATTEMPTS && status == EFI_INVALID_PARAMETER;
         attempt++) {
        status = read_map(services, map);
        if (!status)
            status = services->ExitBootServices(handle, map->key);
    }
    return status;
}

static void add_ranges(const struct firmware_map *map, EFI_MEMORY_TYPE type, uint64_t limit)
{
    for (UINTN at = 0; at + map->step <= map->size; at += map->step) {
        const EFI_MEMORY_DESCRIPTOR *range = (const void *)(map->descriptors + at);
        if (range->Type != type || range->PhysicalStart >= limit ||
            !(range->Attribute & EFI_MEMORY_WB))
            continue;
        memory_map_add(&info.free_memory, range->PhysicalStart,
                       smaller(range->NumberOfPages * PAGE_SIZE, limit - range->PhysicalStart));
    }
}

static void take_memory(const struct firmware_map *map)
{
    add_ranges(map, EfiConventionalMemory, UINT64_MAX);
    /* Some firmware still uses its boot-time memory, so that is taken only if APs need it. */
    uint64_t low_page = memory_map_take(&info.free_memory, PAGE_SIZE, MEMORY_REAL_MODE);
    if (low_page) {
        memory_map_add(&info.free_memory, low_page, PAGE_SIZE);
        return;
    }
    add_ranges(map, EfiBootServicesCode, MEMORY_REAL_MODE.end);
    add_ranges(map, EfiBootServicesData, MEMORY_REAL_MODE.end);
}

static void say(EFI_SYSTEM_TABLE *system, const char *line)
{
    CHAR16 wide[128];
    unicode_to_utf16(line, wide, COUNT_OF(wide));
    if (system->ConOut)
        system->ConOut->OutputString(system->ConOut, wide);
}

static EFI_STATUS give_up(EFI_SYSTEM_TABLE *system, const char *what, EFI_STATUS status)
{
    char line[128];
    text_format(line, sizeof(line), "ucodebench: %s: EFI status 0x%lx. Nothing was loaded.\r\n",
                what, status);
    say(system, line);
    system->BootServices->Stall(MESSAGE_STALL_US);
    return status;
}

/* Called by GNU-EFI's start-up code, which has relocated the image. */
__attribute__((visibility("default"))) EFI_STATUS efi_main(EFI_HANDLE handle,
                                                           EFI_SYSTEM_TABLE *system)
{
    EFI_BOOT_SERVICES *services = system->BootServices;
    /* Reading a release from a BMC's virtual media can outlast the five-minute watchdog. */
    services->SetWatchdogTimer(0, 0, 0, NULL);
    say(system, "ucodebench " VERSION " is reading its files.\r\n");

    EFI_GUID protocol = LOADED_IMAGE_PROTOCOL;
    EFI_LOADED_IMAGE *image;
    EFI_STATUS status = services->HandleProtocol(handle, &protocol, (void **)&image);
    if (status)
        return give_up(system, "firmware does not describe the image", status);
    info.loader = "uefi";
    info.image = (struct memory_range){(uintptr_t)image->ImageBase,
                                       (uintptr_t)image->ImageBase + image->ImageSize};
    info.efi_system_table = (uintptr_t)system;
    read_input(services, image);
    find_screen(services);

    struct firmware_map map = {0};
    status = allocate_for_exit(services, &map);
    if (status)
        return give_up(system, "there is not enough memory below 4 GiB", status);
    status = leave_firmware(services, handle, &map);
    if (status)
        return give_up(system, "firmware refuses ExitBootServices", status);

    __asm__ volatile("cli");
    take_memory(&map);
    __asm__ volatile("mov %0, %%rsp; call *%1"
                     :
                     : "r"(stack + sizeof(stack)), "r"(boot_main), "D"(&info)
                     : "memory");
    __builtin_unreachable();
}
