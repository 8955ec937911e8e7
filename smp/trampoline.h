/* The code that takes an AP from real mode to C. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "smp/trampoline_layout.h"

/*
 * Copies the code to `page`, below 1 MiB. Each AP takes one of the stacks and calls `entry`; one
 * that finds none left halts. An AP in long mode already may start at TRAMPOLINE_LONG_MODE_START.
 */
void trampoline_install(uint64_t page, void (*entry)(void), void *stacks, size_t stack_count);
