/* Offsets in the trampoline's page, shared with NASM. */
#pragma once

#define TRAMPOLINE_CR3 0x08
#define TRAMPOLINE_CR4 0x10
#define TRAMPOLINE_ENTRY 0x18
#define TRAMPOLINE_STACKS 0x20
#define TRAMPOLINE_STACK_COUNT 0x28
#define TRAMPOLINE_LONG_MODE_START 0x40

#define TRAMPOLINE_STACK_SIZE 0x8000
