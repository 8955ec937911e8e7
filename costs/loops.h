/*
 * The probes that are plain instructions, in loops.asm. Each does `count` operations, at least one,
 * and needs no privilege. False means that the CPU refused. Host tests link a fake.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each operation waits for the one before. `count` is a multiple of 10. */
bool loops_add_chain(unsigned count);
bool loops_multiply_chain(unsigned count);
bool loops_load_chain(unsigned count);
/* Any `count` of loads, each from the address that the last one gave. */
bool loops_pointer_chain(unsigned count, void *const *first);

/* One operation is 30 NOPs and 7 taken jumps, which a busy sibling slows in different ways. */
bool loops_gauge(unsigned count);

/* Draws as much current as it can without vectors: loads, stores and a multiplication. */
bool loops_busy(unsigned count);

bool loops_gather_avx2(unsigned count);
bool loops_gather_avx512(unsigned count);
bool loops_rdrand(unsigned count);
bool loops_rdseed(unsigned count);
bool loops_jump_crossing(unsigned count);
bool loops_jump_aligned(unsigned count);
bool loops_interleaved_stores(unsigned count);
bool loops_store_forward(unsigned count);
bool loops_movsb_short(unsigned count);
bool loops_movsb_long(unsigned count);
bool loops_locked_add(unsigned count);
bool loops_pause(unsigned count);
bool loops_cpuid(unsigned count);
bool loops_tsx_commit(unsigned count);

/* With AVX stores. `size` is whole pages. */
bool loops_fill(unsigned count, void *buffer, size_t size, uint32_t value);
