/* The code that takes an AP from real mode to C. NASM reads the offsets in its page too. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TRAMPOLINE_CR3 0x08
#define TRAMPOLINE_CR4 0x10
#define TRAMPOLINE_ENTRY 0x18
#define TRAMPOLINE_STACKS 0x20
#define TRAMPOLINE_STACK_COUNT 0x28
#define TRAMPOLINE_LONG_MODE_START 0x40

#define TRAMPOLINE_STACK_SIZE 0x8000

/*
 * Copies the code to `page`, below 1 MiB. Each AP takes one of the stacks and calls `entry`; one
 * that finds none left halts. An AP in long mode already may start at TRAMPOLINE_LONG_MODE_START.
 */
void trampoline_install(uint64_t page, void (*entry)(void), void *stacks, size_t stack_count);
