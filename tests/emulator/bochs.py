"""Boots the shipped image in Bochs, from a GRUB CD.

    run = bochs.boot(tmp_path, "mode=empty", model="tigerlake", count="1:2:2")
    run.boot.all("cpu"), run.text, run.emulator_log
"""

from dataclasses import dataclass
from pathlib import Path

import pytest

from emulator import grub_cd
from ucbench.log import splitter
from ucbench.log.boot import Boot
from ucbench.model import bochs


@dataclass
class Run:
    boot: Boot
    serial: Path
    text: str
    emulator_log: str


def require():
    if missing := bochs.missing_packages():
        pytest.skip(f"not installed: {' '.join(missing)}")


def boot(folder, options="", *, grub=(), modules=None, files=None, **machine):
    """Runs until the log ends. `machine` holds fields of ucbench.model.bochs.Machine.

    `grub` is commands to run before the kernel is loaded. `modules` and `files` map names to
    bytes; both land in the CD's root, and the first become boot modules.
    """
    require()
    grub_cd.build(folder, options, modules or {}, grub, files or {})
    log = bochs.boot(folder, bochs.Machine(**machine))
    return Run(splitter.parse(log)[0], folder / "serial.log", log.decode(errors="replace"),
               (folder / "bochs.log").read_text(errors="replace"))
