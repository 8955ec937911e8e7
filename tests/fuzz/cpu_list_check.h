/* What must hold of a list of CPUs, whatever table it came from. */
#pragma once

#include <assert.h>

#include "kernel/firmware/cpu_list.h"

static inline struct cpu_list cpu_list_for_check(void)
{
    static uint32_t apic_ids[CPU_LIMIT];
    return (struct cpu_list){.apic_ids = apic_ids};
}

static inline void cpu_list_check(const struct cpu_list *list, bool accepted)
{
    assert(accepted == (list->problem[0] == '\0'));
    assert(list->count <= CPU_LIMIT && (list->count || !accepted));
    for (size_t i = 0; i < list->count; i++) {
        assert(list->apic_ids[i] != UINT32_MAX);
        for (size_t j = 0; j < i; j++)
            assert(list->apic_ids[i] != list->apic_ids[j]);
    }
}
