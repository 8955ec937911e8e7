#include "tests/emulator/launcher/launcher.h"

#define MIB 0x100000ULL
#define FOUR_GIB (4096 * MIB)

enum {
    DEBUG_PORT = 0xE9,
    STALE_KEYS = 3,
    FRAGMENTS = 300,
    SPARE_PAGES = 512,
};

static EFI_BOOT_SERVICES real;
static EFI_FILE *root;
static EFI_LOADED_IMAGE *application;
static struct map map;
static UINTN watchdog_seconds = 300, exits;
static EFI_MEMORY_TYPE low_type = EfiMaxMemoryType;
static bool stale_key, refuse_exit, strict_paging;

static void report(const char *line)
{
    for (; *line; line++)
        __asm__ volatile("outb %0, %1" : : "a"(*line), "N"(DEBUG_PORT));
}

static bool has(CHAR16 *quirk)
{
    EFI_FILE *file;
    return !root->Open(root, &file, PoolPrint(L"quirks\\%s", quirk), EFI_FILE_MODE_READ, 0);
}

static EFI_STATUS EFIAPI get_memory_map(UINTN *size, EFI_MEMORY_DESCRIPTOR *descriptors, UINTN *key,
                                        UINTN *step, UINT32 *version)
{
    EFI_STATUS status = real.GetMemoryMap(size, descriptors, key, step, version);
    if (status || low_type == EfiMaxMemoryType)
        return status;
    FOR_EACH_RANGE(descriptors, *size, *step)
    {
        if (range->PhysicalStart < MIB)
            range->Type = low_type;
    }
    return status;
}

static void read_map(void)
{
    map.size = sizeof(map.descriptors);
    get_memory_map(&map.size, (void *)map.descriptors, &map.key, &map.step, &map.version);
}

static EFI_STATUS EFIAPI set_watchdog(UINTN seconds, UINT64 code, UINTN size, CHAR16 *data)
{
    watchdog_seconds = seconds;
    return real.SetWatchdogTimer(seconds, code, size, data);
}

static EFI_STATUS EFIAPI stall(UINTN microseconds)
{
    return real.Stall(microseconds < 1000000 ? microseconds : 0);
}

/* Once an exit has been tried, the application may only read the map and try again. */
static void forbid_services(void)
{
    for (void **service = (void **)&BS->RaiseTPL; service < (void **)(BS + 1); service++) {
        if (service != (void **)&BS->GetMemoryMap && service != (void **)&BS->ExitBootServices)
            *service = (void *)UINT64_MAX;
    }
    ST->ConOut = (void *)UINT64_MAX;
}

/* QEMU's memory starts as zeros, and a server's does not. */
static void soil_free_memory(void)
{
    FOR_EACH_RANGE(map.descriptors, map.size, map.step)
    {
        UINT64 start = range->PhysicalStart;
        UINT64 words = range->NumberOfPages * EFI_PAGE_SIZE / 8;
        if (range->Type == EfiConventionalMemory)
            __asm__ volatile("rep stosq" : "+D"(start), "+c"(words) : "a"(~0ULL / 3) : "memory");
    }
}

static EFI_STATUS EFIAPI exit_boot_services(EFI_HANDLE image, UINTN key)
{
    static EFI_BOOT_SERVICES hooked;
    static SIMPLE_TEXT_OUTPUT_INTERFACE *console;
    if (!exits++) {
        hooked = *BS;
        console = ST->ConOut;
        report(watchdog_seconds ? "watchdog armed\n" : "watchdog cancelled\n");
    }
    *BS = hooked;
    ST->ConOut = console;

    EFI_PHYSICAL_ADDRESS page;
    if (refuse_exit || (stale_key && exits <= STALE_KEYS))
        real.AllocatePages(AllocateAnyPages, EfiLoaderCode, 1, &page);
    read_map();
    EFI_STATUS status = real.ExitBootServices(image, key);
    report(status ? "exit refused\n" : "exit done\n");
    forbid_services();
    if (!status && strict_paging) {
        soil_free_memory();
        strict_paging_start(&map, application->ImageBase);
        report("strict paging\n");
    }
    return status;
}

static void use_up_memory_below_4_gib(void)
{
    read_map();
    FOR_EACH_RANGE(map.descriptors, map.size, map.step)
    {
        if (range->Type == EfiConventionalMemory && range->PhysicalStart < FOUR_GIB)
            BS->AllocatePages(AllocateAddress, EfiBootServicesData, range->NumberOfPages,
                              &range->PhysicalStart);
    }
}

/* Leaves more free ranges than the kernel keeps track of. */
static void fragment_memory(void)
{
    EFI_PHYSICAL_ADDRESS start;
    if (BS->AllocatePages(AllocateAnyPages, EfiBootServicesData, 3 * (UINTN)FRAGMENTS, &start))
        report("no memory to fragment\n");
    for (UINTN i = 0; i < FRAGMENTS; i++)
        BS->FreePages(start + 3 * i * EFI_PAGE_SIZE, 2);
}

static void take_first_display_from_console(void)
{
    EFI_GUID mark = {0xD3B36F2C, 0xD551, 0x11D4, {0x9A, 0x46, 0x00, 0x90, 0x27, 0x3F, 0xC1, 0x4D}};
    EFI_HANDLE *handles;
    UINTN count = 0;
    LibLocateHandle(ByProtocol, &GraphicsOutputProtocol, NULL, &count, &handles);
    for (UINTN i = 0; i < count; i++) {
        if (!BS->UninstallProtocolInterface(handles[i], &mark, NULL))
            return;
    }
}

/* The pages at `spare` are freed only once the image is loaded, which then cannot lie there. */
static EFI_STATUS start(EFI_HANDLE self, EFI_DEVICE_PATH *path, EFI_PHYSICAL_ADDRESS spare)
{
    EFI_HANDLE handle;
    EFI_STATUS status = BS->LoadImage(FALSE, self, path, NULL, 0, &handle);
    if (status)
        return status;
    BS->HandleProtocol(handle, &LoadedImageProtocol, (void **)&application);
    if (spare)
        BS->FreePages(spare, SPARE_PAGES);
    return BS->StartImage(handle, NULL, NULL);
}

EFI_STATUS efi_main(EFI_HANDLE self, EFI_SYSTEM_TABLE *system)
{
    InitializeLib(self, system);
    EFI_LOADED_IMAGE *image;
    BS->HandleProtocol(self, &LoadedImageProtocol, (void **)&image);
    root = LibOpenRoot(image->DeviceHandle);
    EFI_DEVICE_PATH *path = FileDevicePath(image->DeviceHandle, L"\\ucodebench.efi");

    stale_key = has(L"stale-key");
    refuse_exit = has(L"refuse-exit");
    strict_paging = has(L"strict-paging");
    if (has(L"low-memory-in-use"))
        low_type = EfiBootServicesData;
    if (has(L"low-memory-reserved"))
        low_type = EfiReservedMemoryType;
    if (has(L"second-display"))
        take_first_display_from_console();

    real = *BS;
    BS->GetMemoryMap = get_memory_map;
    BS->SetWatchdogTimer = set_watchdog;
    BS->Stall = stall;
    BS->ExitBootServices = exit_boot_services;

    /* Once with nothing free below 4 GiB, then with room for page tables and no more. */
    EFI_PHYSICAL_ADDRESS spare = 0;
    if (has(L"high-memory")) {
        spare = FOUR_GIB - 1;
        BS->AllocatePages(AllocateMaxAddress, EfiBootServicesData, SPARE_PAGES, &spare);
        use_up_memory_below_4_gib();
        fragment_memory();
        report(start(self, path, 0) == EFI_SUCCESS ? "returned success\n" : "returned an error\n");
    }
    start(self, path, spare);
    report("did not start\n");
    return EFI_LOAD_ERROR;
}
