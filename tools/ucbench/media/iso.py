"""A GRUB image for BIOS and UEFI, which works as a CD and as a disk."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from ucbench import kernel_options, paths
from ucbench.errors import Failure
from ucbench.kernel_options import Options
from ucbench.media import payload
from ucbench.output import Inputs, write

_PLATFORMS = {"i386-pc": "grub-pc-bin", "x86_64-efi": "grub-efi-amd64-bin"}
# These belong to one list of modes, so they stay out of the entries that choose their own.
_NOT_SHARED = ("mode", "revision", "ask")
_MENU = {
    "inspect": "Inspect: say what would be loaded, and write nothing",
    "serial": "Load the update serially, one core at a time",
    "parallel": "Load the update in parallel, on all cores at once",
}


def _quote(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"


def _entry(title: str, options: Options) -> str:
    words = " ".join(_quote(f"{key}={value}") for key, value in options.items())
    return f"menuentry {_quote(title)} {{\n    start {words}\n}}\n"


def menu(options: Options, has_microcode: bool) -> str:
    shared = {key: value for key, value in options.items() if key not in _NOT_SHARED}
    entries = []
    if options != {"mode": "inspect"}:  # That is the next entry anyway.
        entries.append(_entry(f"Run with {kernel_options.join(options)}", options))
    for mode, title in _MENU.items():
        own = {k: v for k, v in shared.items() if (mode, k) != ("inspect", "baseline")}
        note = "" if has_microcode else " (no microcode)"
        entries.append(_entry(title + note, {**own, "mode": mode}))
    speed = re.match(r"ttyS\d+,(\d+)", options.get("console", ""))
    settings = f"set speed={speed[1] if speed else 115200}\n"
    return "\n".join([settings, paths.source_file("boot/grub.cfg").read_text(), *entries])


def _find_grub() -> str:
    """grub-mkrescue leaves out a platform that is not installed, and says nothing."""
    program = shutil.which("grub2-mkrescue") or paths.program("grub-mkrescue", "grub-common")
    paths.program("xorriso", "xorriso")
    paths.program("mformat", "mtools")
    for platform, package in _PLATFORMS.items():
        if not (Path(program).resolve().parents[1] / "lib/grub" / platform).is_dir():
            raise Failure(f"GRUB for {platform} is not installed (Debian package {package})")
    return program


def build(output: Path, options: Options, microcode: bytes, inputs: Inputs = ()) -> None:
    program = _find_grub()
    with tempfile.TemporaryDirectory() as work:
        boot = Path(work, "tree/boot")
        (boot / "grub").mkdir(parents=True)
        shutil.copyfile(paths.built_file("ucodebench.bin"), boot / "ucodebench.bin")
        if microcode:
            (boot / payload.NAME).write_bytes(microcode)
        script = menu(options, bool(microcode))
        (boot / "grub/grub.cfg").write_text(script, "utf-8", "surrogateescape")
        done = subprocess.run(
            [program, "--locales=", "--themes=", "-o", "image.iso", "tree", "-volid", "UCODEBENCH"],
            cwd=work, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace",
        )
        if done.returncode or not Path(work, "image.iso").exists():
            raise Failure(f"grub-mkrescue failed:\n{done.stderr.strip()}")
        write(output, Path(work, "image.iso").read_bytes(), inputs)
