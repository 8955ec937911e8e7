/* Helpers with which every adapter fills in boot_info. */
#include "boot/boot_info.h"

#include "kernel/cpu/paging.h"
#include "kernel/lib/string.h"

void boot_info_fail(struct boot_info *info, const char *code, const char *format, ...)
{
    if (info->problem_code)
        return;
    info->problem_code = code;
    struct text text = text_in(info->problem, sizeof(info->problem));
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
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
