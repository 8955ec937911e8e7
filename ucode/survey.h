/* What each CPU is and runs, read on that CPU and outside the window. Every step relies on it. */
#pragma once

#include "smp/cpus.h"
#include "ucode/vendor.h"

/* Once every CPU is online. The entries are all zero until survey_take. */
void survey_create(void);

/* Reads every CPU afresh. */
void survey_take(void);

/* An entry for each CPU. They stay as they are until the second survey_take from now. */
const struct survey *survey_latest(void);

/* Records a revision that was read back, since an aborted boot cannot take another survey. */
void survey_set_revision(const struct cpu *cpu, uint32_t revision);

/* The `machine` record, once the CPUs have had their chance to answer. */
void survey_log_machine(size_t listed);
/* `uniform`, if the boot CPU enumerates how it loads. */
void survey_log_uniform(void);
/* changes.c: a warning that names the features which only some CPUs have. */
void survey_log_disagreement(void);
/* `running`, so that the figures of a step that loads nothing belong to a revision. */
void survey_log_revision(unsigned step);
/*
 * changes.c: a `change` for every feature bit that differs, on any CPU, from `before`. Gives the
 * names of those that were lost, which last until the next call, or NULL.
 */
const char *survey_log_changes(unsigned run, const struct survey *before);
