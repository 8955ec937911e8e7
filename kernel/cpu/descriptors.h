/* The GDT and IDT, which all CPUs share, and the control registers. */
#pragma once

#include <stdint.h>

struct __attribute__((packed)) table_pointer {
    uint16_t limit;
    const void *base;
};

/* Once, on the boot CPU. */
void descriptors_build(void);

/* On every CPU. Also turns caches and machine checks on. */
void descriptors_load(void);

#define CONTROL_REGISTER(name)                                                                     \
    static inline uint64_t control_read_##name(void)                                               \
    {                                                                                              \
        uint64_t value;                                                                            \
        __asm__ volatile("mov %%" #name ", %0" : "=r"(value));                                     \
        return value;                                                                              \
    }                                                                                              \
    static inline void control_write_##name(uint64_t value)                                        \
    {                                                                                              \
        __asm__ volatile("mov %0, %%" #name : : "r"(value) : "memory");                            \
    }

CONTROL_REGISTER(cr0)
CONTROL_REGISTER(cr2)
CONTROL_REGISTER(cr3)
CONTROL_REGISTER(cr4)
CONTROL_REGISTER(cr8)
