/* Finds the framebuffer through UEFI's graphics output protocol. */
#include <stdbool.h>

#include "boot/uefi/services.h"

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

/* EDK2 puts gEfiConsoleOutDeviceGuid on each device that its console uses. */
static bool is_console(EFI_BOOT_SERVICES *services, EFI_HANDLE handle)
{
    EFI_GUID mark = {0xD3B36F2C, 0xD551, 0x11D4, {0x9A, 0x46, 0x00, 0x90, 0x27, 0x3F, 0xC1, 0x4D}};
    void *nothing;
    return !services->HandleProtocol(handle, &mark, &nothing);
}

/* Beside the BMC's display there may be a GPU that nobody sees, and a splitter with no memory. */
struct screen_config efi_screen_find(EFI_BOOT_SERVICES *services)
{
    struct screen_config best = {.kind = SCREEN_NONE};
    EFI_GUID protocol = EFI_GRAPHICS_OUTPUT_PROTOCOL_GUID;
    EFI_HANDLE *handles;
    UINTN count;
    if (services->LocateHandleBuffer(ByProtocol, &protocol, NULL, &count, &handles))
        return best;
    bool best_is_console = false;
    for (UINTN i = 0; i < count && !best_is_console; i++) {
        EFI_GRAPHICS_OUTPUT_PROTOCOL *output;
        if (services->HandleProtocol(handles[i], &protocol, (void **)&output))
            continue;
        struct screen_config screen = screen_of(output->Mode);
        best_is_console = screen.kind != SCREEN_NONE && is_console(services, handles[i]);
        if (best_is_console || best.kind == SCREEN_NONE)
            best = screen;
    }
    services->FreePool(handles);
    return best;
}
