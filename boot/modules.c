#include "boot/modules.h"

#include "kernel/cpu/paging.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "ucode/report.h"

static void *allocate(void *context, size_t size)
{
    (void)context;
    return memory_allocate(size, "the list of updates");
}

static void report(void *context, const struct finding *finding)
{
    (void)context;
    run_report_finding(finding, NULL);
}

static const char *name_of(const struct boot_module *module, size_t position)
{
    char *name = memory_allocate(BOOT_NAME_LIMIT + 1, "the list of updates");
    struct bytes given = paging_read(module->name_address, module->name_length);
    if (given.size)
        text_format(name, BOOT_NAME_LIMIT + 1, "%.*s", (int)given.size, (const char *)given.data);
    else
        text_format(name, BOOT_NAME_LIMIT + 1, "module %zu", position + 1);
    return name;
}

void modules_read(const struct boot_info *info, struct catalog *catalog)
{
    *catalog = (struct catalog){.allocate = allocate, .report = report};
    for (size_t i = 0; i < info->module_count; i++) {
        const struct boot_module *module = &info->modules[i];
        const char *name = name_of(module, i);
        uint8_t *data = paging_map(module->address, module->size);
        if (data)
            catalog_add(catalog, name, data, module->size);
        else
            log_error("loader", "%s lies at 0x%lx, which cannot be mapped", name, module->address);
    }
    if (info->module_count)
        catalog_close(catalog);
}
