"""Packs microcode into one boot module.

iPXE passes at most eight modules, and a vendor's folder has well over a hundred files. One cpio
archive has no such limit, and keeps every file's name out of boot scripts.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from ucbench.errors import Failure
from ucbench.microcode import files
from ucbench.microcode.catalog import Catalog, Update

NAME = "microcode.cpio"
_SYSTEM_FOLDERS = (Path("/lib/firmware/intel-ucode"), Path("/lib/firmware/amd-ucode"))
_REGULAR_FILE = 0o100644


def system_microcode() -> list[Path]:
    return [folder for folder in _SYSTEM_FOLDERS if folder.is_dir() and any(folder.iterdir())]


def pack(updates: Sequence[Update]) -> bytes:
    """Whatever the kernel would refuse is refused here."""
    members = []
    for name, content in files.as_modules(updates):
        base = re.sub(r"[^\w.-]", "_", re.split("[/:]", name)[-1], flags=re.ASCII)
        members.append(_member(f"microcode/{base}", content))
    module = b"".join([*members, _member("TRAILER!!!", b"")])
    packed = Catalog()
    packed.add(NAME, bytearray(module))
    if not packed.close() or len(packed.updates) != len(updates):
        reasons = "; ".join(error.message for error in packed.errors) or "updates were lost"
        raise Failure(f"the microcode cannot be packed for booting: {reasons}")
    return module


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def _member(name: str, content: bytes) -> bytes:
    """In the "newc" format of Linux's initramfs."""
    fields = (0, _REGULAR_FILE, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0)
    header = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
    return _padded(header.encode()) + _padded(content)
