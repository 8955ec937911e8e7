"""Boots the shipped image in Bochs, from a GRUB CD. Unlike QEMU's TCG, Bochs has VMX."""

import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ucbench import paths
from ucbench.errors import Failure
from ucbench.log import splitter

_BIOS = Path("/usr/share/bochs/BIOS-bochs-latest")
_VGA_BIOS = Path("/usr/share/bochs/VGABIOS-lgpl-latest")
_GRUB_PLATFORM = Path("/usr/lib/grub/i386-pc")
_PROGRAMS = {"bochs": "bochs bochs-term", "grub-mkrescue": "grub-common", "xorriso": "xorriso"}
_FILES = {_BIOS: "bochsbios", _VGA_BIOS: "vgabios", _GRUB_PLATFORM: "grub-pc-bin"}

# Time is counted in instructions, so that a boot repeats exactly however busy the host is.
_CONFIGURATION = """\
display_library: term
romimage: file={bios}, options=fastboot
vgaromimage: file={vga_bios}
megs: {megs}
cpu: model={model}, count={count}, ips={ips}, reset_on_triple_fault=0
cpu: ignore_bad_msrs={ignore_bad_msrs:d}
clock: sync=none, time0=946684800
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial.log
speaker: enabled=0
sound: driver=dummy
log: bochs.log
panic: action=fatal
"""


@dataclass(frozen=True)
class Machine:
    model: str = "corei7_skylake_x"
    count: str = "1:1:2"  # packages:cores:threads
    ips: int = 4_000_000  # the TSC's rate
    megs: int = 64
    ignore_bad_msrs: bool = True
    timeout: float = 600


def missing_packages() -> list[str]:
    return [package for program, package in _PROGRAMS.items() if not shutil.which(program)] + [
        package for path, package in _FILES.items() if not path.exists()
    ]


def build_cd(folder: Path, commands: Sequence[str], files: Mapping[str, bytes]) -> None:
    """Makes boot.iso, for a BIOS, with ucodebench.bin and `files` in its root."""
    tree = folder / "tree"
    (tree / "boot/grub").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(paths.built_file("ucodebench.bin"), tree / "ucodebench.bin")
    for name, content in files.items():
        (tree / name).write_bytes(content)
    # Bochs's term display has no graphics.
    script = [*commands, "set gfxpayload=text", "boot", ""]
    (tree / "boot/grub/grub.cfg").write_text("\n".join(script))
    done = subprocess.run(
        ["grub-mkrescue", "-d", str(_GRUB_PLATFORM), "--locales=", "--themes=", "--fonts=",
         "-o", "boot.iso", "tree"],
        cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
    )
    if done.returncode:
        raise Failure(f"grub-mkrescue failed:\n{done.stderr.strip()}")


def _debugger_option() -> list[str]:
    """Under its debugger Bochs runs all CPUs in step; otherwise a halted one distorts the clock.

    Debian's 2.7 always starts there, and 3.0 only if asked.
    """
    usage = subprocess.run(["bochs", "--help"], capture_output=True, text=True, timeout=60)
    return ["-debugger"] if "-debugger" in usage.stdout + usage.stderr else []


def boot(folder: Path, machine: Machine) -> bytes:
    """Runs the folder's boot.iso until its log ends, and gives the log. bochs.log stays there."""
    configuration = _CONFIGURATION.format(bios=_BIOS, vga_bios=_VGA_BIOS, **vars(machine))
    (folder / "bochsrc").write_text(configuration)
    (folder / "continue").write_text("c\nquit\n")
    serial, output, log = (folder / name for name in ("serial.log", "bochs.out", "bochs.log"))
    serial.write_bytes(b"")
    log.write_bytes(b"")

    def has_ended() -> bool:
        return any(boot.ended for boot in splitter.parse(serial.read_bytes()))

    with output.open("wb") as file:
        process = subprocess.Popen(
            ["bochs", "-q", "-unlock", "-f", "bochsrc", "-rc", "continue", *_debugger_option()],
            cwd=folder, stdin=subprocess.DEVNULL, stdout=file, stderr=file,
            env={**os.environ, "TERM": "vt100"},
        )
    try:
        deadline = time.monotonic() + machine.timeout
        while process.poll() is None and time.monotonic() < deadline and not has_ended():
            time.sleep(0.2)
    finally:
        process.kill()  # It survives SIGTERM.
        process.wait()
    if not has_ended():
        tails = [path.read_text(errors="replace")[-1500:] for path in (serial, log, output)]
        raise Failure("\n".join([f"the log in Bochs did not end in {machine.timeout:g} s", *tails]))
    return serial.read_bytes()
