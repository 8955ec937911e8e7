"""Packs microcode into one boot module.

iPXE passes at most eight modules, and a vendor's folder has well over a hundred files. One cpio
archive has no such limit, and keeps every file's name out of boot scripts.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ucbench import library, terminal
from ucbench.errors import Failure
from ucbench.microcode import files
from ucbench.microcode.catalog import Catalog

NAME = "microcode.cpio"
_SYSTEM_FOLDERS = (Path("/lib/firmware/intel-ucode"), Path("/lib/firmware/amd-ucode"))
_REGULAR_FILE = 0o100644


def system_microcode() -> list[Path]:
    return [folder for folder in _SYSTEM_FOLDERS if folder.is_dir() and any(folder.iterdir())]


def pack(paths: Sequence[Path]) -> tuple[bytes, int]:
    """The module and its number of updates. Whatever the kernel would refuse is refused here."""
    modules, catalog = files.read_modules(paths)
    for finding in catalog.findings:
        terminal.say(f"{finding.severity}: {finding.message}")
    module = b"".join(_member(*member) for member in _members(modules, catalog))
    module += _member("TRAILER!!!", b"")
    packed = _catalog_of(module)
    if not packed.close() or len(packed.updates) != len(catalog.updates):
        reasons = "; ".join(error.message for error in packed.errors) or "updates were lost"
        raise Failure(f"the microcode cannot be packed for booting: {reasons}")
    return module, len(packed.updates)


def revisions(module: bytes) -> set[int]:
    return {update.revision for update in _catalog_of(module).updates}


def _catalog_of(module: bytes) -> Catalog:
    catalog = Catalog()
    catalog.add(NAME, bytearray(module))
    return catalog


def _members(modules: list[tuple[str, bytes]], catalog: Catalog) -> Iterator[tuple[str, bytes]]:
    """Of an initrd, only the members that hold microcode: the rest may hold secrets."""
    for file, data in modules:
        if wanted := {update.member for update in catalog.updates if update.file == file} - {""}:
            parts = [member for member in library.cpio_members(data) if member[0] in wanted]
        else:
            parts = [(file, data)]
        for name, content in parts:
            base = re.split("[/:]", name)[-1]
            yield "microcode/" + re.sub(r"[^\w.-]", "_", base, flags=re.ASCII), content


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def _member(name: str, content: bytes) -> bytes:
    """In the "newc" format of Linux's initramfs."""
    fields = (0, _REGULAR_FILE, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0)
    header = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
    return _padded(header.encode()) + _padded(content)
