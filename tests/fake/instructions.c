/* The fake machine's side of costs/instructions.h. */
#include "costs/instructions.h"
#include "kernel/cpu/hardware.h"

/* Touches both ends, so that the sanitizers check the buffer. */
void instructions_displace_l1d(const void *buffer, size_t size)
{
    const volatile char *bytes = buffer;
    (void)bytes[0];
    (void)bytes[size - 1];
}

void instructions_verw(void)
{
}

bool instructions_await_interrupt(unsigned spins)
{
    (void)spins;
    hardware_sleep();
    return true;
}
