/* What Linux leaves in the CPUs after kexec. No reset has come between, and INIT keeps the MSRs. */
#pragma once

/* Once every CPU is online: logs an `inherited` record for each such MSR, and clears what it may.
 */
void inherited_take_over(void);
