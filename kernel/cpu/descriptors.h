/* The GDT and IDT, which all CPUs share. */
#pragma once

/* Once, on the boot CPU. */
void descriptors_build(void);

/* On every CPU. Also turns caches and machine checks on. */
void descriptors_load(void);
