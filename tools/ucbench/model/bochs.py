"""Boots the shipped image in Bochs, from a GRUB CD.

    run = bochs.boot(tmp_path, "mode=empty", model="tigerlake", count="1:2:2")
    run.boot.all("cpu"), run.text, run.emulator_log
"""

import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from emulator import grub_cd
from ucbench import logs

_BIOS = Path("/usr/share/bochs/BIOS-bochs-latest")

# Time is counted in instructions, so that a boot repeats exactly however busy the host is.
_CONFIGURATION = """\
display_library: term
romimage: file={bios}, options=fastboot
vgaromimage: file=/usr/share/bochs/VGABIOS-lgpl-latest
megs: {megs}
cpu: model={model}, count={count}, ips={ips}, ignore_bad_msrs={ignore}, reset_on_triple_fault=0
clock: sync=none, time0=946684800
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial.log
speaker: enabled=0
sound: driver=dummy
log: bochs.log
panic: action=fatal
"""


@dataclass
class Run:
    boot: logs.Boot
    serial: Path
    text: str
    emulator_log: str


def _require():
    missing = [name for name in ("bochs", "grub-mkrescue", "xorriso") if not shutil.which(name)]
    missing += [str(path) for path in (grub_cd.GRUB_PLATFORM, _BIOS) if not path.exists()]
    if missing:
        pytest.skip(f"not installed: {', '.join(missing)}")


def _debugger_option():
    """Under its debugger Bochs runs all CPUs in step; otherwise a halted one distorts the clock.

    Debian's 2.7 always starts there, and 3.0 only if asked.
    """
    usage = subprocess.run(["bochs", "--help"], capture_output=True, text=True, timeout=60)
    return ["-debugger"] if "-debugger" in usage.stdout + usage.stderr else []


def _await_end(process, serial, timeout):
    deadline = time.monotonic() + timeout
    while process.poll() is None and time.monotonic() < deadline:
        if any(boot.ended for boot in logs.parse(serial.read_bytes())):
            return
        time.sleep(0.2)


def boot(folder, options="", *, model="corei7_skylake_x", count="1:1:2", ignore_bad_msrs=True,
         grub=(), modules=None, files=None, ips=4_000_000, megs=64, timeout=600):
    """Runs until the log ends. `count` is packages:cores:threads, and `ips` the TSC's rate.

    `grub` is commands to run before the kernel is loaded. `modules` and `files` map names to
    bytes; both land in the CD's root, and the first become boot modules.
    """
    _require()
    grub_cd.build(folder, options, modules or {}, grub, files or {})
    (folder / "bochsrc").write_text(_CONFIGURATION.format(
        bios=_BIOS, megs=megs, model=model, count=count, ips=ips, ignore=int(ignore_bad_msrs)
    ))
    (folder / "continue").write_text("c\nquit\n")
    serial, output, log = (folder / name for name in ("serial.log", "bochs.out", "bochs.log"))
    serial.write_bytes(b"")
    log.write_bytes(b"")
    with output.open("wb") as file:
        process = subprocess.Popen(
            ["bochs", "-q", "-unlock", "-f", "bochsrc", "-rc", "continue", *_debugger_option()],
            cwd=folder, stdin=subprocess.DEVNULL, stdout=file, stderr=file,
            env={**os.environ, "TERM": "vt100"},
        )
    try:
        _await_end(process, serial, timeout)
    finally:
        process.kill()  # It survives SIGTERM.
        process.wait()

    text, emulator_log = (path.read_text(errors="replace") for path in (serial, log))
    boots = logs.parse(serial.read_bytes())
    assert boots and boots[0].ended, "\n".join(
        ["the log did not end", text[-3000:], emulator_log[-3000:],
         output.read_text(errors="replace")[-1000:]]
    )
    return Run(boots[0], serial, text, emulator_log)
