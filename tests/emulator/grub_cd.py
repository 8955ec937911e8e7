"""A BIOS CD on which GRUB runs a test's own commands before it starts the shipped image."""

import subprocess

from emulator import qemu
from ucbench.model import bochs, qemu as launcher


def build(folder, options, modules, grub, files):
    commands = [*grub, f"multiboot2 /ucodebench.bin {options}"]
    commands += [f"module2 --nounzip /{name} {name}" for name in modules]
    bochs.build_cd(folder, commands, {**files, **modules})


def boot(folder, options, smp, grub, modules, files={}):
    build(folder, f"then=exit {options}", modules, grub, files)
    subprocess.run(
        [*launcher.hardware_arguments(launcher.Machine(smp=smp)), "-cdrom", "boot.iso"],
        cwd=folder, capture_output=True, timeout=300,
    )
    return qemu.finished((folder / "log").read_bytes())
