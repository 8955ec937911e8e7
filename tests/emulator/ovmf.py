"""Runs QEMU for the tests that need UEFI firmware, a keyboard on the serial port or a screen."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from emulator import qemu
from support.host_command import ROOT, wait_until
from ucbench import paths
from ucbench.log import splitter
from ucbench.model.qemu import EXIT_FAIL, EXIT_PASS, QEMU

FIRMWARE = Path("/usr/share/OVMF")
BOOT_FILE = "EFI/BOOT/BOOTX64.EFI"
CONFIGURATION = "EFI/BOOT/ucodebench.conf"


def require(*needs):
    """Each is a program's name or a file's Path."""
    missing = [str(need) for need in needs
               if not (need.exists() if isinstance(need, Path) else shutil.which(need))]
    if missing:
        pytest.skip(f"not installed: {', '.join(missing)}")


def application():
    return paths.built_file("ucodebench.efi").read_bytes()


def launched(quirks, options):
    """The files for a boot through tests/emulator/launcher."""
    launcher = ROOT / "build/launcher.efi"
    assert launcher.exists(), "run `make test-programs` first"
    return {BOOT_FILE: launcher.read_bytes(), "ucodebench.efi": application(),
            "ucodebench.conf": options.encode(), **{f"quirks/{name}": b"" for name in quirks}}


def firmware(variant=""):
    code, variables = (FIRMWARE / f"OVMF_{part}_4M{variant}.fd" for part in ("CODE", "VARS"))
    require(code, variables)
    return ["-drive", f"if=pflash,format=raw,readonly=on,file={code}",
            "-drive", f"if=pflash,format=raw,snapshot=on,file={variables}",
            "-boot", "menu=on,splash-time=0"]


def stick(folder, files, hidden=()):
    """A FAT USB stick that holds `files`, a map from paths to bytes."""
    require("mformat", "mcopy", "mattrib")
    for name, content in files.items():
        path = folder / "stick" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    commands = [["mformat", "-C", "-T", "32768", "::"],
                ["mcopy", "-s", *sorted((folder / "stick").iterdir()), "::"],
                *(["mattrib", "+h", f"::{name}"] for name in hidden)]
    for program, *words in commands:
        subprocess.run([program, "-i", "stick.img", *words], cwd=folder, check=True,
                       env={**os.environ, "LC_ALL": "C.UTF-8"})
    return ["-drive", "if=none,id=stick,format=raw,file=stick.img", "-device", "qemu-xhci",
            "-device", "usb-storage,drive=stick,removable=on,bootindex=0"]


class Guest:
    def __init__(self, folder, process, monitor):
        self.folder = folder
        self._process = process
        self._monitor = monitor
        self.events = {}

    @property
    def output(self):
        return (self.folder / "serial.log").read_bytes()

    @property
    def observations(self):
        """What the launcher saw."""
        return (self.folder / "debug.log").read_text().splitlines()

    def await_output(self, text):
        wait_until(lambda: text in self.output or self._process.poll() is not None)
        assert text in self.output, self.output.decode("latin-1")

    def type(self, keys):
        self._process.stdin.write(keys)
        self._process.stdin.flush()

    def command(self, name, **arguments):
        self._monitor.write(json.dumps({"execute": name, "arguments": arguments}).encode())
        self._monitor.flush()
        while "return" not in (reply := json.loads(self._monitor.readline())):
            assert "error" not in reply, reply
            self.events[reply.get("event")] = reply.get("data")
        return reply["return"]

    def monitor(self, line):
        """Runs a command of QEMU's monitor on the boot CPU."""
        return self.command("human-monitor-command", **{"command-line": line, "cpu-index": 0})

    def first(self, record_type):
        self.await_output(f" {record_type} ".encode())
        return splitter.parse(self.output)[0].first(record_type)

    def finish(self):
        """For a boot with then=exit."""
        wait_until(lambda: self._process.poll() is not None or b"Exception Type" in self.output)
        result = qemu.finished(self.output)
        assert self._process.returncode == (EXIT_PASS if result.passed else EXIT_FAIL)
        return result


@contextmanager
def running(folder, *arguments, cpu=qemu.SKYLAKE.qemu_cpu(), smp="4,threads=2", uart=True):
    """There is no display unless `arguments` add one."""
    require(QEMU)
    ours, theirs = socket.socketpair()
    ours.settimeout(300)
    command = [
        QEMU, "-nodefaults", "-machine", "q35", "-nic", "none", "-vga", "none", "-display", "none",
        "-no-reboot", "-accel", "tcg,thread=single", "-cpu", cpu, "-smp", smp, "-m", "128",
        "-device", "isa-debug-exit,iobase=0xf4,iosize=4", "-debugcon", "file:debug.log",
        "-chardev", f"socket,id=qmp,fd={theirs.fileno()}", "-mon", "qmp,mode=control", "-S",
        "-serial", "stdio" if uart else "none", *map(str, arguments),
    ]
    # In text mode, a write drops what has been read ahead, which may be an event.
    with ours, ours.makefile("rwb") as monitor:
        with theirs, (folder / "serial.log").open("wb") as output:
            process = subprocess.Popen(command, cwd=folder, pass_fds=[theirs.fileno()],
                                       stdin=subprocess.PIPE, stdout=output)
        with process:
            try:
                guest = Guest(folder, process, monitor)
                guest.command("qmp_capabilities")  # QEMU sends no event before this.
                guest.command("cont")
                yield guest
            finally:
                process.kill()


def boot(folder, files, *arguments, **machine):
    """Boots a stick with `files` to its end, and gives the log and the launcher's observations."""
    with running(folder, *firmware(), *stick(folder, files), *arguments, **machine) as guest:
        return guest.finish(), guest.observations
