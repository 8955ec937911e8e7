"""Boots the media that `ucodebench image` builds, in QEMU."""

import subprocess

from support import microcode_files
from ucbench.log import splitter
from ucbench.model import qemu
from ucbench.model.processor import Identity

SIGNATURE, NEWER = Identity().signature, 0x200005E
QEMU = [
    "qemu-system-x86_64", "-accel", "tcg,thread=single", "-m", "512", "-smp", "4,threads=2",
    "-cpu", Identity().qemu_cpu(),
    "-display", "none", "-monitor", "none", "-device", "isa-debug-exit,iobase=0xf4",
]
OFFLINE = ["-nic", "none"]
FIRMWARE = {"bios": [], "uefi": ["-bios", "/usr/share/ovmf/OVMF.fd"]}
PASS, FAIL = qemu.EXIT_PASS, qemu.EXIT_FAIL


def update(signature=SIGNATURE, revision=NEWER):
    return microcode_files.intel(signature, revision=revision)


def vendor_folder(folder):
    """As many files as a vendor ships, among them one for our CPU with a hostile name."""
    folder.mkdir()
    for model in range(150):
        (folder / f"06-{model:02x}-01").write_bytes(update(0x601 + (model << 4)))
    (folder / "it's a \"$(touch pwned)\"; {new}\n.bin").write_bytes(update())
    (folder / "README").write_text("Release notes\n")
    return folder


def boot(*arguments, status):
    """Returns the one boot, and all that the serial port carried."""
    done = subprocess.run([*QEMU, "-no-reboot", "-serial", "stdio", *map(str, arguments)],
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
    assert done.returncode == status, (done.stdout[-3000:], done.stderr)
    [found] = splitter.parse(done.stdout)
    assert not found.damage
    return found, done.stdout


def outcome(found):
    """The mode and outcome of the only run, and the revision that it chose."""
    [result] = found.all("result")
    return result["mode"], result["outcome"], int(found.first("update")["revision"], 16)
