#pragma once

/* Undoes firmware settings that would mislead us. On each CPU, before it reads CPUID for good. */
void quirks_apply(void);
