/* Control registers, for the files that run only on bare hardware. */
#pragma once

#include <stdint.h>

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
