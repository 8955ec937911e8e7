/* What every loader's adapter hands to the kernel. Addresses are physical. */
#pragma once

#include "kernel/cmdline.h"
#include "kernel/drivers/screen.h"
#include "kernel/lib/text.h"
#include "kernel/memory.h"

enum {
    BOOT_MODULE_LIMIT = 4096,
    BOOT_NAME_LIMIT = 200,
    BOOT_E820_SIZE = 20,
    E820_LENGTH = 8,
    E820_TYPE = 16,
    E820_AVAILABLE = 1,
    E820_ACPI = 3,
    E820_ACPI_NVS = 4,
};

struct boot_module {
    uint64_t address, size;
    uint64_t name_address, name_length; /* no NUL is counted; the length may be 0 */
};

struct boot_info {
    const char *loader;
    char options[CMDLINE_SIZE]; /* without the image's path */
    bool reads_files;           /* the adapter has acted on `ucode=` */
    bool by_kexec;              /* the CPUs are as Linux left them, and not as a reset does */

    struct memory_range image;
    struct memory_map free_memory; /* holds nothing that is named here */
    uint64_t page_table_pool;      /* or 0 */

    struct boot_module modules[BOOT_MODULE_LIMIT];
    size_t module_count;

    uint64_t rsdp;                    /* or 0 */
    uint64_t smbios;                  /* or 0 */
    uint64_t efi_system_table;        /* or 0 */
    uint64_t efi_configuration_table; /* or 0, if the system table's pointer to it is good */
    struct screen_config screen;

    /* The first thing that went wrong, to be logged once there is a console. */
    const char *problem_code;
    char problem[320];
};

void boot_info_fail(struct boot_info *info, const char *code, const char *format, ...)
    PRINTF_LIKE(3);
void boot_info_add_options(struct boot_info *info, const char *options);
void boot_info_add_module(struct boot_info *info, struct boot_module module);

/* Up to its NUL, or `limit`. 0 for address 0. */
size_t boot_info_string_length(physical_reader read, uint64_t address, size_t limit);
/* A copy of the loader's command line, which lasts until the next call. */
const char *boot_info_read_line(physical_reader read, uint64_t address, size_t limit,
                                struct boot_info *info);

/*
 * Takes a memory map's entry of {base, size, type} if its availability is as given. Pass the whole
 * map with true and then with false, so that where entries overlap, the one that forbids wins.
 */
void boot_info_add_e820(struct boot_info *info, struct bytes entry, bool available);

/* VGA text, unless firmware is UEFI. */
struct screen_config boot_info_text_screen(const struct boot_info *info);

/* Takes the image, the modules and any page table pool out of `free_memory`. */
void boot_info_reserve_own(struct boot_info *info);

/* The same, and then takes the pool from what is left. */
void boot_info_take_page_tables(struct boot_info *info);

/* Call with interrupts off and the loader's identity map. */
_Noreturn void boot_main(struct boot_info *info);
