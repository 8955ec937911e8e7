"""Microcode files on the host, parsed and chosen by the kernel's own C code."""
