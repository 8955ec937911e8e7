/* Instructions that only these steps need. Host tests link a fake in place of instructions.asm. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads a byte of each page, serialises, and reads a byte of each line. `size` is whole pages. */
void instructions_displace_l1d(const void *buffer, size_t size);

/* CLFLUSH, which takes the line out of every cache. */
void instructions_flush_line(const void *line);

/* VERW in the form that clears CPU buffers, where microcode has given it that job. */
void instructions_verw(void);

/*
 * Stays busy with interrupts on. True once one has come, which the caller must acknowledge; false
 * after `spins` turns. Not for the boot CPU, where firmware's interrupts look like exceptions.
 */
bool instructions_await_interrupt(unsigned spins);

struct vector_state {
    uint64_t cr4, xcr0;
};

/* Turns SSE on, and unless there are none, these bits of XCR0. Gives what was there. */
struct vector_state instructions_enable_vectors(uint32_t components);
void instructions_restore_vectors(struct vector_state earlier);

/* Round trips by SYSRET to `user_code`, an alias of the first below, and SYSCALL to the second. */
void instructions_syscalls(unsigned count, uint64_t user_code);
extern const char instructions_user_code[], instructions_syscall_entry[];

/* Gives a stack to an NMI or machine check that strikes in ring 3. TR cannot be unloaded. */
void instructions_load_task_register(void);
