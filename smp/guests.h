/* Ties a guest to a CPU: its pages, its APIC, and closing it if the boot is aborted. */
#pragma once

#include "kernel/guest/guest.h"
#include "smp/cpus.h"

/* On the boot CPU, before any guest is opened. Later calls do nothing. */
void guests_create(void);

/* guest_open, for the calling CPU, which has one guest at a time. */
const char *guests_open(struct guest *guest);
