/* Instructions that only these steps need. Host tests link a fake in place of instructions.asm. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads a byte of each page, serialises, and reads a byte of each line. `size` is whole pages. */
void instructions_displace_l1d(const void *buffer, size_t size);

/* VERW in the form that clears CPU buffers, where microcode has given it that job. */
void instructions_verw(void);

/*
 * Stays busy with interrupts on. True once one has come, which the caller must acknowledge; false
 * after `spins` turns. Not for the boot CPU, where firmware's interrupts look like exceptions.
 */
bool instructions_await_interrupt(unsigned spins);
