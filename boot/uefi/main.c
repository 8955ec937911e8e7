/* The adapter for UEFI: gathers what the kernel needs, then takes the machine from firmware. */
#include "boot/options.h"
#include "boot/uefi/options.h"
#include "boot/uefi/services.h"
#include "boot/uefi/tables.h"
#include "kernel/cpu/paging.h"
#include "kernel/memory.h"

enum {
    EXIT_ATTEMPTS = 8,
    /* After a failed exit nothing can be allocated, so the buffer must allow for growth. */
    SPARE_DESCRIPTORS = 256,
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
    struct bytes file = efi_files_read_optional(&volume, UEFI_OPTIONS_FILE);
    /* Notepad adds this ending, and Explorer hides it. */
    if (!file.data)
        file = efi_files_read_optional(&volume, UEFI_OPTIONS_FILE ".txt");
    uefi_options_add_file(&info, file);
    if (image->LoadOptions)
        uefi_options_add_load_options(&info,
                                      (struct bytes){image->LoadOptions, image->LoadOptionsSize});

    options_set_defaults(&options);
    options_parse(&options, info.options);
    /* Not both: iPXE offers the files that ucode= names as an initrd too. */
    if (options.ucode.text)
        efi_files_add_modules(&volume, "ucode", options.ucode);
    else
        efi_files_add_initrd(&volume);
    info.reads_files = true;
}

static EFI_STATUS read_map(EFI_BOOT_SERVICES *services, struct firmware_map *map)
{
    UINT32 version;
    map->size = map->capacity;
    return services->GetMemoryMap(&map->size, (EFI_MEMORY_DESCRIPTOR *)map->descriptors, &map->key,
                                  &map->step, &version);
}

static EFI_STATUS allocate_page_tables(EFI_BOOT_SERVICES *services)
{
    info.page_table_pool = MEMORY_32_BIT.end - 1;
    return services->AllocatePages(AllocateMaxAddress, EfiLoaderData, PAGING_POOL_SIZE / PAGE_SIZE,
                                   &info.page_table_pool);
}

/* Any of firmware's timers may change the map, and with it the key, between the two calls. */
static EFI_STATUS leave_firmware(EFI_BOOT_SERVICES *services, EFI_HANDLE handle,
                                 struct firmware_map *map)
{
    read_map(services, map);
    map->capacity =
        map->size + SPARE_DESCRIPTORS * larger(map->step, sizeof(EFI_MEMORY_DESCRIPTOR));
    EFI_STATUS status =
        services->AllocatePool(EfiLoaderData, map->capacity, (void **)&map->descriptors);
    if (status)
        return status;

    unsigned attempts = 0;
    do {
        status = read_map(services, map);
        if (!status)
            status = services->ExitBootServices(handle, map->key);
    } while (status == EFI_INVALID_PARAMETER && ++attempts < EXIT_ATTEMPTS);
    return status;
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

    EFI_GUID protocol = LOADED_IMAGE_PROTOCOL;
    EFI_LOADED_IMAGE *image;
    EFI_STATUS status = services->HandleProtocol(handle, &protocol, (void **)&image);
    if (status)
        return give_up(system, "firmware does not describe the image", status);
    /* First, since the files can go anywhere. */
    status = allocate_page_tables(services);
    if (status)
        return give_up(system, "there is not enough memory below 4 GiB", status);

    info.loader = "uefi";
    info.image = (struct memory_range){(uintptr_t)image->ImageBase,
                                       (uintptr_t)image->ImageBase + image->ImageSize};
    info.efi_system_table = (uintptr_t)system;
    say(system, "ucodebench " VERSION " is reading its files.\r\n");
    read_input(services, image);
    say(system, "ucodebench is leaving firmware. Its log goes to the serial port.\r\n");
    info.screen = efi_screen_find(services);

    struct firmware_map map = {0};
    status = leave_firmware(services, handle, &map);
    __asm__ volatile("cli");
    /*
     * After a failed exit, firmware is half shut down: it may neither print nor be returned to.
     * The kernel can still log the error, for which it needs no more memory and no other CPU.
     */
    if (status)
        boot_info_fail(&info, "loader",
                       "firmware does not hand the machine over (ExitBootServices): status 0x%lx. "
                       "Try the ISO under BIOS, or newer firmware",
                       status);
    else
        uefi_memory_take((struct bytes){map.descriptors, map.size}, map.step, &info);
    __asm__ volatile("mov %0, %%rsp; call *%1"
                     :
                     : "r"(stack + sizeof(stack)), "r"(boot_main), "D"(&info)
                     : "memory");
    __builtin_unreachable();
}
