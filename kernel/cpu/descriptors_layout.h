/* Shared with NASM. */
#pragma once

#define SELECTOR_CODE 0x08
#define SELECTOR_DATA 0x10
#define SELECTOR_CODE32 0x18

/* Flat, with the accessed bit set so that the CPU never writes to the table. */
#define SEGMENT_CODE 0x00AF9B000000FFFF
#define SEGMENT_DATA 0x00CF93000000FFFF
#define SEGMENT_CODE32 0x00CF9B000000FFFF

#define EXCEPTION_COUNT 32
#define EXCEPTION_STUB_SIZE 16

#define CR0_PROTECTED 0x1
/* Paging, write protection and native FPU errors on; CD and NW clear, so that caches are on. */
#define CR0_RUNNING 0x80010033
#define CR4_PAE 0x20
#define CR4_MACHINE_CHECK 0x40
#define CR4_GLOBAL_PAGES 0x80
#define CR4_FIVE_LEVELS 0x1000
#define MSR_EFER 0xC0000080
#define EFER_LONG_MODE 0x100
