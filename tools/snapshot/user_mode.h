/* The kernel's services, in a process. */
#pragma once

/* Fills `cpus` with those that the process may use, and catches the forms' faults. */
void user_mode_start(void);
