/* Barriers, kicks and parking for the two threads of the measured core. */
#pragma once

#include "kernel/guest/guest.h"

/* Before each trial. */
void pair_reset(void);

/* Waits for the other thread, if there is one. */
void pair_barrier(unsigned thread);

/*
 * Both threads call this as they leave the guest, and the first forces the other out. It returns
 * when both are out and no kick is pending. True for the thread that was first.
 */
bool pair_stop_both(unsigned thread, enum guest_exit exit);

/* The sibling halts until the lead wakes it. */
void pair_park(void);
void pair_wake(void);

/* An idle guest with its watchdog set. */
struct guest_state pair_idle_guest(void);
