/* The list that the MADT and MP table readers fill. */
#include "kernel/firmware/cpu_list.h"

void cpu_list_clear(struct cpu_list *list)
{
    *list = (struct cpu_list){.apic_ids = list->apic_ids};
}

bool cpu_list_add(struct cpu_list *list, uint32_t apic_id)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->apic_ids[i] == apic_id)
            return true;
    }
    if (list->count == CPU_LIMIT)
        return cpu_list_refuse(list, "firmware lists more than the limit of %d CPUs", CPU_LIMIT);
    list->apic_ids[list->count++] = apic_id;
    return true;
}

bool cpu_list_refuse(struct cpu_list *list, const char *format, ...)
{
    struct text text = text_in(list->problem, sizeof(list->problem));
    TEXT_ADD_VARIADIC(&text, format);
    return false;
}
