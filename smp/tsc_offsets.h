#pragma once

/* Sets every CPU's `tsc_offset` and logs `tsc`. No TSC is ever written. */
void tsc_offsets_measure(void);
