/* How the two threads of the bench's core wait for, stop and wake each other. */
#pragma once

#include "kernel/guest/guest.h"

/* Before each trial. */
void pair_reset(void);

/* Returns once the other thread has called it as often; at once if there is no other. */
void pair_meet(unsigned thread);

/*
 * Both threads call this as they leave the guest, and the first forces the other out. It returns
 * when both are out and no kick is on its way. True for the thread that was first.
 */
bool pair_stop_both(unsigned thread, enum guest_exit exit);

/* The sibling halts until the lead wakes it. */
void pair_park(void);
void pair_wake(void);

/* An idle guest with its watchdog set. */
struct guest_state pair_idle_guest(void);
