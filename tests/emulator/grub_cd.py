"""A BIOS CD on which GRUB runs a test's own commands before it starts the shipped image."""

import shutil
import subprocess
from pathlib import Path

from emulator import qemu
from ucbench import paths
from ucbench.model import qemu as launcher

GRUB_PLATFORM = Path("/usr/lib/grub/i386-pc")


def build(folder, options, modules, grub, files):
    tree = folder / "tree"
    (tree / "boot/grub").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(paths.built_file("ucodebench.bin"), tree / "ucodebench.bin")
    for name, content in {**files, **modules}.items():
        (tree / name).write_bytes(content)
    script = [*grub, f"multiboot2 /ucodebench.bin {options}"]
    script += [f"module2 --nounzip /{name} {name}" for name in modules]
    script += ["set gfxpayload=text", "boot", ""]  # Bochs's term display has no graphics.
    (tree / "boot/grub/grub.cfg").write_text("\n".join(script))
    subprocess.run(
        ["grub-mkrescue", "-d", GRUB_PLATFORM, "--locales=", "--themes=", "--fonts=",
         "-o", "boot.iso", "tree"],
        cwd=folder, check=True, capture_output=True,
    )


def boot(folder, options, smp, grub, modules, files={}):
    build(folder, f"then=exit {options}", modules, grub, files)
    subprocess.run(
        [*launcher.hardware_arguments(launcher.Machine(smp=smp)), "-cdrom", "boot.iso"],
        cwd=folder, capture_output=True, timeout=300,
    )
    return qemu.finished((folder / "log").read_bytes())
