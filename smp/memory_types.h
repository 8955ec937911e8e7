#pragma once

/* Warns of CPUs whose MTRRs or PAT differ from the boot CPU's, which can make a load crawl. */
void memory_types_compare(void);
