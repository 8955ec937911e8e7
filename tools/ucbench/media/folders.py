"""Folders to copy onto an EFI system partition, to serve to iPXE, or to kexec from."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from ucbench import kernel_options, paths
from ucbench.errors import UsageError
from ucbench.files.output import ANYTHING, Inputs, write_files
from ucbench.kernel_options import Options
from ucbench.media import payload

_UEFI_FOLDER = "EFI/BOOT"
KEXEC_SCRIPT = "kexec.sh"


def _write(folder: Path, files: dict[str, bytes], marker: str, inputs: Inputs) -> None:
    """Replaces an earlier image, known by its `marker` file, but no file of anything else."""
    if not (folder / marker).exists():
        for name in files:
            if (folder / name).exists():
                raise UsageError(f"{folder / name} exists, and is not from ucodebench")
    write_files({folder / name: content or None for name, content in files.items()},
                ANYTHING, inputs)


def _plain(options: Options) -> str:
    """Neither iPXE nor ucodebench.conf can quote, and no valid option needs it."""
    text = kernel_options.join(options)
    if odd := re.search(r"[^\w =,.:/+-]", text, re.ASCII):
        raise UsageError(f"this kind of image cannot carry {odd[0]!r} in its options")
    return text


def uefi_options(options: Options, microcode: bytes) -> str:
    """The UEFI application reads its microcode itself, from the file that ucode= names."""
    return _plain({**options, "ucode": payload.NAME} if microcode else options)


def build_uefi(output: Path, options: Options, microcode: bytes, inputs: Inputs = ()) -> None:
    """Firmware starts EFI/BOOT/BOOTX64.EFI from a removable disk by itself."""
    files = {
        "ucodebench.conf": f"{uefi_options(options, microcode)}\n".encode(),
        "BOOTX64.EFI": paths.built_file("ucodebench.efi").read_bytes(),
        payload.NAME: microcode,
    }
    _write(output / _UEFI_FOLDER, files, "ucodebench.conf", inputs)


def build_ipxe(output: Path, options: Options, microcode: bytes, inputs: Inputs = ()) -> None:
    """iPXE has Multiboot only under BIOS. Under UEFI it offers what it fetched as files."""
    fetch = [f"module {payload.NAME}"] if microcode else []
    script = [
        "#!ipxe",
        "imgfree",
        "iseq ${platform} efi && goto uefi ||",
        f"kernel ucodebench.bin {_plain(options)}",
        *fetch,
        "boot",
        ":uefi",
        f"kernel ucodebench.efi {uefi_options(options, microcode)}",
        *fetch,
        "boot\n",
    ]
    files = {"ucodebench.ipxe": "\n".join(script).encode(), payload.NAME: microcode}
    for name in ("ucodebench.bin", "ucodebench.efi"):
        files[name] = paths.built_file(name).read_bytes()
    _write(output, files, "ucodebench.ipxe", inputs)


def kexec_options(options: Options) -> Options:
    """A halt would strand a rented server, and the screen must stay long enough to be read."""
    if options.get("then") == "halt":
        return options
    defaults = {"linger": "120", "then": "reboot"}
    return options | {key: value for key, value in defaults.items() if key not in options}


def build_kexec(output: Path, options: Options, microcode: bytes, inputs: Inputs = ()) -> None:
    script = paths.source_file("tools/kexec.sh").read_text()
    settings = f"options={shlex.quote(kernel_options.join(options))}\n"
    settings += f"microcode={payload.NAME if microcode else ''}\n"
    files = {
        "ucodebench.bzImage": paths.built_file("ucodebench.bzImage").read_bytes(),
        KEXEC_SCRIPT: script.replace("options=\nmicrocode=\n", settings).encode(),
        payload.NAME: microcode,
    }
    _write(output, files, "ucodebench.bzImage", inputs)
    with suppress(OSError):  # FAT has no modes, and `sh kexec.sh` works anyway.
        (output / KEXEC_SCRIPT).chmod(0o755)
