/* Reads ucodebench.conf and the microcode: the files of `ucode=`, or a boot manager's initrd. */
#include "boot/uefi/options.h"
#include "boot/uefi/services.h"
#include "kernel/lib/string.h"
#include "ucode/files/catalog.h"

enum {
    PATH_LIMIT = 512,
    /* FAT has no links, but a damaged volume can still lead in a circle. */
    DEPTH_LIMIT = 8,
    /* Some drivers fail on one large read. */
    READ_SIZE = 1 << 20,
};

union file_information {
    EFI_FILE_INFO fields;
    uint8_t room[sizeof(EFI_FILE_INFO) + 256 * sizeof(CHAR16)];
};

/* The folder part of the image's path, which may be spread over several nodes. */
static void find_own_folder(const EFI_DEVICE_PATH *node, CHAR16 folder[PATH_LIMIT])
{
    size_t length = 0;
    size_t last_separator = 0;
    for (; node && !IsDevicePathEnd(node) && DevicePathNodeLength(node) >= 4;
         node = NextDevicePathNode(node)) {
        if (DevicePathType(node) != MEDIA_DEVICE_PATH ||
            DevicePathSubType(node) != MEDIA_FILEPATH_DP)
            continue;
        struct bytes name = {(const uint8_t *)node + 4, (size_t)DevicePathNodeLength(node) - 4};
        CHAR16 unit = '\\';
        for (size_t at = 0; unit && length < PATH_LIMIT - 1; unit = bytes_u16(name, at), at += 2) {
            bool separator = unit == '\\' || unit == '/';
            if (separator && length && folder[length - 1] == '\\')
                continue;
            last_separator = separator ? length : last_separator;
            folder[length++] = separator ? '\\' : unit;
        }
    }
    folder[0] = '\\';
    folder[larger(last_separator, 1)] = 0;
}

void efi_files_open(struct efi_volume *volume, const EFI_LOADED_IMAGE *image)
{
    EFI_GUID protocol = SIMPLE_FILE_SYSTEM_PROTOCOL;
    EFI_FILE_IO_INTERFACE *file_system;
    EFI_FILE *root;
    if (volume->services->HandleProtocol(image->DeviceHandle, &protocol, (void **)&file_system) ||
        file_system->OpenVolume(file_system, &root))
        return;
    CHAR16 folder[PATH_LIMIT];
    find_own_folder(image->FilePath, folder);
    if (root->Open(root, &volume->folder, folder, EFI_FILE_MODE_READ, 0))
        volume->folder = NULL;
}

/* Not every driver takes a slash, or a separator that is doubled or last. */
static void to_firmware_path(const char *path, CHAR16 wide[PATH_LIMIT])
{
    size_t given = unicode_to_utf16(path, wide, PATH_LIMIT);
    size_t length = 0;
    for (size_t i = 0; i < given; i++) {
        CHAR16 unit = wide[i] == '/' ? '\\' : wide[i];
        if (unit != '\\' || !length || wide[length - 1] != '\\')
            wide[length++] = unit;
    }
    wide[length - (length > 1 && wide[length - 1] == '\\')] = 0;
}

/* NULL if there is no such file; also after any other failure, which it notes. */
static EFI_FILE *open_path(const struct efi_volume *volume, const char *path,
                           union file_information *information)
{
    if (!volume->folder)
        return NULL;
    CHAR16 wide[PATH_LIMIT];
    to_firmware_path(path, wide);
    EFI_FILE *file;
    EFI_STATUS status = volume->folder->Open(volume->folder, &file, wide, EFI_FILE_MODE_READ, 0);
    if (!status) {
        EFI_GUID kind = EFI_FILE_INFO_ID;
        UINTN size = sizeof(*information);
        status = file->GetInfo(file, &kind, &size, information);
        if (!status)
            return file;
        file->Close(file);
    }
    /* A name that FAT cannot hold is an invalid parameter. */
    if (status != EFI_NOT_FOUND && status != EFI_INVALID_PARAMETER)
        boot_info_fail(volume->info, "file", "%s cannot be opened: EFI status 0x%lx", path, status);
    return NULL;
}

/* The path is kept behind the contents, to name the module. NULL after a failure. */
static uint8_t *make_room(struct efi_volume *volume, uint64_t size, const char *path)
{
    if (size > CATALOG_SIZE_LIMIT - volume->bytes_read) {
        boot_info_fail(volume->info, "too-large", "with %s, the files pass the limit of %lu MiB",
                       path, CATALOG_SIZE_LIMIT / MIB);
        return NULL;
    }
    volume->bytes_read += size;
    uint8_t *data;
    if (volume->services->AllocatePool(EfiLoaderData, size + strlen(path) + 1, (void **)&data)) {
        boot_info_fail(volume->info, "memory", "there is not enough memory to read %s", path);
        return NULL;
    }
    memcpy(data + size, path, strlen(path) + 1);
    return data;
}

static void add_module(struct efi_volume *volume, const uint8_t *data, uint64_t size)
{
    if (data)
        boot_info_add_module(volume->info,
                             (struct boot_module){(uintptr_t)data, size, (uintptr_t)data + size,
                                                  strlen((const char *)data + size)});
}

static uint8_t *read_whole(struct efi_volume *volume, EFI_FILE *file, uint64_t size,
                           const char *path)
{
    uint8_t *data = make_room(volume, size, path);
    for (uint64_t offset = 0; data && offset < size;) {
        UINTN count = smaller(size - offset, READ_SIZE);
        if (file->Read(file, &count, data + offset) || !count) {
            boot_info_fail(volume->info, "file", "%s cannot be read at offset %lu", path, offset);
            return NULL;
        }
        offset += count;
    }
    return data;
}

struct bytes efi_files_read_optional(struct efi_volume *volume, const char *name)
{
    union file_information information;
    EFI_FILE *file = open_path(volume, name, &information);
    if (!file)
        return (struct bytes){0};
    const uint8_t *data = NULL;
    if (information.fields.Attribute & EFI_FILE_DIRECTORY)
        boot_info_fail(volume->info, "file", "%s is a folder, not a file", name);
    else
        data = read_whole(volume, file, information.fields.FileSize, name);
    file->Close(file);
    return (struct bytes){data, data ? information.fields.FileSize : 0};
}

static void add_path(struct efi_volume *volume, const char *path, unsigned depth);

static void add_folder(struct efi_volume *volume, EFI_FILE *folder, const char *path,
                       unsigned depth)
{
    if (depth == DEPTH_LIMIT)
        boot_info_fail(volume->info, "file", "%s is more than %u folders deep", path, DEPTH_LIMIT);
    while (!volume->info->problem_code) {
        union file_information entry;
        UINTN size = sizeof(entry);
        if (folder->Read(folder, &size, &entry))
            boot_info_fail(volume->info, "file", "the folder %s cannot be read", path);
        if (volume->info->problem_code || !size)
            return;
        /* Besides . and .., this passes over what macOS and Windows leave on a stick. */
        if (entry.fields.FileName[0] == '.' || entry.fields.Attribute & EFI_FILE_HIDDEN)
            continue;

        char inner[PATH_LIMIT];
        struct text text = text_in(inner, sizeof(inner));
        char last = path[strlen(path) - 1];
        text_add(&text, "%s%s", path, last == '/' || last == '\\' ? "" : "/");
        size_t name_offset = offsetof(EFI_FILE_INFO, FileName);
        unicode_add_utf16(
            &text, (struct bytes){entry.room + name_offset, sizeof(entry) - name_offset}, false);
        add_path(volume, inner, depth + 1);
    }
}

static const char *why_missing(const struct efi_volume *volume, const char *path)
{
    if (!volume->folder)
        return "cannot be read: the application did not come from a file system";
    for (; *path; path++) {
        if (*path == ':')
            return "names a volume: leave that out, since only the application's own is read";
    }
    return "is not found from the application's folder";
}

static void add_path(struct efi_volume *volume, const char *path, unsigned depth)
{
    /* One that fills its buffer was cut, and might name another file. */
    if (strlen(path) == PATH_LIMIT - 1) {
        boot_info_fail(volume->info, "file", "a path is longer than %u bytes: %s", PATH_LIMIT - 2,
                       path);
        return;
    }
    union file_information information;
    EFI_FILE *file = open_path(volume, path, &information);
    if (!file) {
        boot_info_fail(volume->info, "file", "%s= names '%s', which %s", volume->option, path,
                       why_missing(volume, path));
        return;
    }
    if (information.fields.Attribute & EFI_FILE_DIRECTORY) {
        add_folder(volume, file, path, depth);
    } else {
        uint64_t size = information.fields.FileSize;
        add_module(volume, read_whole(volume, file, size, path), size);
    }
    file->Close(file);
}

void efi_files_add_modules(struct efi_volume *volume, const char *option, struct word paths)
{
    volume->option = option;
    struct word all = paths;
    while (paths.text && !volume->info->problem_code) {
        struct word item = word_split(&paths, ',');
        char path[PATH_LIMIT];
        struct text text = text_in(path, sizeof(path));
        /* No name on FAT has a quote, so the list or any part of it may be quoted. */
        for (size_t i = 0; i < item.length; i++) {
            if (item.text[i] != '"')
                text_put(&text, item.text[i]);
        }
        if (text.length)
            add_path(volume, path, 0);
    }
    if (all.text && !volume->info->module_count)
        boot_info_fail(volume->info, "no-update", "there is no file in %s=%.*s", option,
                       (int)all.length, all.text);
}

/* By LoadFile2, on the device path that Linux's EFI stub looks for. False if none is offered. */
static bool load_offered_initrd(struct efi_volume *volume)
{
    static EFI_GUID load_file_2 = {
        0x4006C0C1, 0xFCB3, 0x403E, {0x99, 0x6D, 0x4A, 0x6C, 0x87, 0x24, 0xE0, 0x6D}};
    static struct {
        VENDOR_DEVICE_PATH vendor;
        EFI_DEVICE_PATH end;
    } initrd = {
        {{MEDIA_DEVICE_PATH, MEDIA_VENDOR_DP, {sizeof(VENDOR_DEVICE_PATH), 0}},
         {0x5568E427, 0x68FC, 0x4F3D, {0xAC, 0x74, 0xCA, 0x55, 0x52, 0x31, 0xCC, 0x68}}},
        {END_DEVICE_PATH_TYPE, END_ENTIRE_DEVICE_PATH_SUBTYPE, {sizeof(EFI_DEVICE_PATH), 0}},
    };
    EFI_DEVICE_PATH *path = &initrd.vendor.Header;
    EFI_HANDLE handle;
    EFI_LOAD_FILE_INTERFACE *loader;
    if (volume->services->LocateDevicePath(&load_file_2, &path, &handle) ||
        volume->services->HandleProtocol(handle, &load_file_2, (void **)&loader))
        return false;

    UINTN size = 0;
    EFI_STATUS status = loader->LoadFile(loader, path, FALSE, &size, NULL);
    if (status == EFI_NOT_FOUND || (!size && (!status || status == EFI_BUFFER_TOO_SMALL)))
        return false;
    if (status == EFI_BUFFER_TOO_SMALL) {
        uint8_t *data = make_room(volume, size, "initrd");
        status = data ? loader->LoadFile(loader, path, FALSE, &(UINTN){size}, data) : status;
        add_module(volume, data, size);
    }
    if (status)
        boot_info_fail(volume->info, "file", "the initrd cannot be read: EFI status 0x%lx", status);
    return true;
}

void efi_files_add_initrd(struct efi_volume *volume)
{
    if (load_offered_initrd(volume))
        return;
    const char *line = volume->info->options;
    for (struct word word; word_next(&line, &word);) {
        if (word_strip(&word, "initrd="))
            efi_files_add_modules(volume, "initrd", word);
    }
}
