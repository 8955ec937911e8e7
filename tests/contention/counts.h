/*
 * Counts the CPUs that touch each cache line inside the window of a boot's first load. The kernel
 * is compiled as for ThreadSanitizer, which puts a call before every access, and is then linked
 * against counts.c instead of the sanitizer.
 */
#pragma once

#include <stddef.h>

enum access {
    ACCESS_WRITE,  /* of any kind */
    ACCESS_MODIFY, /* an atomic read-modify-write */
    ACCESS_POLL,   /* any atomic load, whether or not it is repeated */
    ACCESS_KINDS,
};

/* Each is the most that any one line has seen. */
struct counts {
    size_t lines; /* in all */
    unsigned cpus[ACCESS_KINDS];
    unsigned writers_of_a_polled_line;
};

/* Around fake_run. */
void counts_begin(void);
struct counts counts_end(void);
