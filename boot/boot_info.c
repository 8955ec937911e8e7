/* Helpers with which every adapter fills in boot_info. */
#include "boot/boot_info.h"

#include "kernel/cpu/paging.h"
#include "kernel/lib/string.h"

enum {
    /* Longer than the options may be, so that too long a line is refused rather than cut. */
    LINE_LIMIT = 4 * CMDLINE_SIZE,
};

void boot_info_fail(struct boot_info *info, const char *code, const char *format, ...)
{
    if (info->problem_code)
        return;
    info->problem_code = code;
    struct text text = text_in(info->problem, sizeof(info->problem));
    TEXT_ADD_VARIADIC(&text, format);
}

void boot_info_add_options(struct boot_info *info, const char *options)
{
    struct text text = {info->options, sizeof(info->options), .length = strlen(info->options)};
    for (struct word word; word_next(&options, &word);) {
        /* Half an option could mean something else than the whole. */
        if (text.length + 1 + word.length >= text.capacity) {
            boot_info_fail(info, "option", "the options are longer than %zu bytes",
                           text.capacity - 2);
            return;
        }
        text_add(&text, "%s%.*s", text.length ? " " : "", (int)word.length, word.text);
    }
}

void boot_info_add_module(struct boot_info *info, struct boot_module module)
{
    module.name_length = smaller(module.name_length, BOOT_NAME_LIMIT);
    if (info->module_count < BOOT_MODULE_LIMIT)
        info->modules[info->module_count++] = module;
    else
        boot_info_fail(info, "too-many-files", "there are more than %u microcode files",
                       BOOT_MODULE_LIMIT);
}

size_t boot_info_string_length(physical_reader read, uint64_t address, size_t limit)
{
    size_t length = 0;
    while (address && length < limit && bytes_u8(read(address + length, 1), 0))
        length++;
    return length;
}

const char *boot_info_read_line(physical_reader read, uint64_t address, size_t limit,
                                struct boot_info *info)
{
    static char line[LINE_LIMIT + 1];
    struct bytes text =
        read(address, boot_info_string_length(read, address, smaller(limit, LINE_LIMIT)));
    if (text.size == LINE_LIMIT)
        boot_info_fail(info, "option", "the command line is longer than %d bytes", LINE_LIMIT - 1);
    text_format(line, sizeof(line), "%.*s", (int)text.size, (const char *)text.data);
    return line;
}

void boot_info_add_e820(struct boot_info *info, struct bytes entry, bool available)
{
    if (entry.size < BOOT_E820_SIZE || (bytes_u32(entry, E820_TYPE) == E820_AVAILABLE) != available)
        return;
    (available ? memory_map_add : memory_map_remove)(&info->free_memory, bytes_u64(entry, 0),
                                                     bytes_u64(entry, E820_LENGTH));
}

struct screen_config boot_info_text_screen(const struct boot_info *info)
{
    if (info->efi_system_table)
        return (struct screen_config){.kind = SCREEN_NONE};
    return (struct screen_config){SCREEN_VGA_TEXT, 0xB8000, 80, 25, 160, 2};
}

void boot_info_reserve_own(struct boot_info *info)
{
    struct memory_map *map = &info->free_memory;
    memory_map_remove(map, info->image.start, info->image.end - info->image.start);
    if (info->page_table_pool)
        memory_map_remove(map, info->page_table_pool, PAGING_POOL_SIZE);
    for (size_t i = 0; i < info->module_count; i++) {
        memory_map_remove(map, info->modules[i].address, info->modules[i].size);
        memory_map_remove(map, info->modules[i].name_address, info->modules[i].name_length);
    }
}

void boot_info_take_page_tables(struct boot_info *info)
{
    boot_info_reserve_own(info);
    info->page_table_pool = memory_map_take(&info->free_memory, PAGING_POOL_SIZE, MEMORY_32_BIT);
}
