"""Builds things that boot the kernel: an ISO, a UEFI folder, an iPXE folder."""
