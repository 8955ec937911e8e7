"""A GRUB image for BIOS and UEFI: a CD, a disk, or files to copy onto a FAT stick."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from ucbench import kernel_options, paths
from ucbench.errors import Failure
from ucbench.files.output import Inputs, write
from ucbench.kernel_options import Options
from ucbench.media import payload

_OWN_IMAGE = rb".{32768}\x01CD001.{34}UCODEBENCH "  # By its volume ID.
_PLATFORMS = {"i386-pc": "grub-pc-bin", "x86_64-efi": "grub-efi-amd64-bin"}
# These would change what the standard entries do, or belong to the user's own list of modes.
_NOT_SHARED = ("mode", "revision", "width", "ask")
# What GRUB needs to find /boot/grub on the stick that it was copied to.
_STICK_MODULES = ("part_msdos", "part_gpt", "fat", "iso9660")
# GRUB puts a module in the lowest memory that holds it. Under UEFI that can be address 0, and
# firmware refuses to read a disk into a NULL buffer. This much does not fit below the VGA hole,
# so it also leaves the APs a page to start in.
_SMALLEST_MODULE = 1 << 20
_MENU = {
    "inspect": "Inspect: say what would be loaded, and write nothing",
    "serial": "Load the update serially, one core at a time",
    "parallel": "Load the update in parallel, on all cores at once",
    "impact": "Load the update in parallel, and say what it slows down",
}


def _quote(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"


def _entry(title: str, options: Options) -> str:
    words = " ".join(_quote(f"{key}={value}") for key, value in options.items())
    return f"menuentry {_quote(f'ucodebench: {title}')} {{\n    start {words}\n}}\n"


def entries(options: Options, has_microcode: bool) -> dict[str, Options]:
    """Each menu entry's title and options. The first boots unattended."""
    shared = {key: value for key, value in options.items() if key not in _NOT_SHARED}
    if not kernel_options.has_load_step(options):
        del shared["steps"]
    found = {}
    if options != {"mode": "inspect"}:  # That is the next entry anyway.
        found[f"Run with {kernel_options.join(options)}"] = options
    inspect = {key: value for key, value in shared.items() if key not in ("baseline", "steps")}
    note = "" if has_microcode else " (no microcode)"
    found[_MENU["inspect"] + note] = {**inspect, "mode": "inspect"}
    for mode in ("serial", "parallel") if has_microcode else ():
        found[_MENU[mode]] = {**shared, "mode": mode}
    if has_microcode:
        found[_MENU["impact"]] = {**shared, "mode": "parallel", "steps": "costs,load,costs"}
    inspect.pop("like", None)  # It is of no use without a load step.
    found["Measure the L1TF mitigations, and load nothing"] = {**inspect, "steps": "l1tf"}
    return found


def menu(options: Options, has_microcode: bool) -> str:
    items = [_entry(*entry) for entry in entries(options, has_microcode).items()]
    speed = re.match(r"ttyS\d+,(\d+)", options.get("console", ""))
    settings = f"set speed={speed[1] if speed else 115200}\n"
    return "\n".join([settings, paths.source_file("boot/grub.cfg").read_text(), *items])


def _find_grub() -> str:
    """grub-mkrescue leaves out a platform that is not installed, and says nothing."""
    program = shutil.which("grub2-mkrescue") or paths.program("grub-mkrescue", "grub-common")
    paths.program("xorriso", "xorriso")
    paths.program("mformat", "mtools")
    for platform, package in _PLATFORMS.items():
        if not (Path(program).resolve().parents[1] / "lib/grub" / platform).is_dir():
            raise Failure(f"GRUB for {platform} is not installed (Debian package {package})")
    return program


def _run(work: Path, *command: str | Path) -> None:
    """GRUB's own temporary files go into `work` too, so that Ctrl-C leaves none."""
    done = subprocess.run(command, cwd=work, env=os.environ | {"TMPDIR": str(work)}, text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if done.returncode:
        raise OSError(f"{Path(command[0]).name} failed:\n{done.stderr.strip()}")


def _make(work: Path, options: Options, microcode: bytes) -> bytes:
    mkrescue = Path(_find_grub())
    boot = work / "tree/boot"
    (boot / "grub").mkdir(parents=True)
    shutil.copyfile(paths.built_file("ucodebench.bin"), boot / "ucodebench.bin")
    if microcode:
        (boot / payload.NAME).write_bytes(microcode.ljust(_SMALLEST_MODULE, b"\0"))
    (boot / "grub/grub.cfg").write_text(menu(options, bool(microcode)), "utf-8", "surrogateescape")
    # grub-mkrescue hides its UEFI loader in a disk image, where a copy of the files cannot use it.
    (work / "tree/efi/boot").mkdir(parents=True)
    _run(work, mkrescue.with_name(mkrescue.name.replace("mkrescue", "mkimage")), "-O", "x86_64-efi",
         "-p", "/boot/grub", "-o", "tree/efi/boot/bootx64.efi", *_STICK_MODULES)
    # Joliet (-J) gives Windows the long file names.
    _run(work, mkrescue, "--locales=", "--themes=", "-o", "image.iso", "tree", "-J",
         "-volid", "UCODEBENCH")
    return (work / "image.iso").read_bytes()


def build(output: Path, options: Options, microcode: bytes, inputs: Inputs = ()) -> None:
    try:
        with tempfile.TemporaryDirectory() as work:
            image = _make(Path(work), options, microcode)
    except OSError as error:
        raise Failure(f"cannot build {output} in {tempfile.gettempdir()}: "
                      f"{error.strerror or error}") from error
    write(output, image, _OWN_IMAGE, inputs)
