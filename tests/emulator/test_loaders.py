"""Loaders that `ucodebench image` does not set up: systemd-boot, U-Boot, Multiboot's others."""

import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from emulator import ovmf, qemu
from support.host_command import ROOT

SYSTEMD_BOOT = Path("/usr/lib/systemd/boot/efi/systemd-bootx64.efi")
U_BOOT = Path("/usr/lib/u-boot/qemu-x86/u-boot.rom")
FLAT_IMAGE = ROOT / "build/ucodebench.bin"
OPTIONS = "mode=inspect then=exit"


def check_passes(run):
    assert run.passed, run.text
    assert run.one("machine")["threads"] == "4"
    assert run.one("update")["revision"] == hex(qemu.TARGET)


@pytest.mark.parametrize("entry, file", [
    (f"linux /ucodebench.efi\ninitrd /update\noptions {OPTIONS}", "initrd"),
    # As rEFInd and the UEFI shell pass it.
    (f"efi /ucodebench.efi\noptions initrd=\\update {OPTIONS}", "\\update"),
], ids=["offered", "named"])
def test_the_application_takes_the_initrd_of_systemd_boot(tmp_path, entry, file):
    ovmf.require(SYSTEMD_BOOT)
    run, _ = ovmf.boot(tmp_path, {
        ovmf.BOOT_FILE: SYSTEMD_BOOT.read_bytes(), "loader/entries/a.conf": entry.encode() + b"\n",
        "ucodebench.efi": ovmf.application(), "update": qemu.UPDATE,
    })
    check_passes(run)
    assert run.one("update")["file"] == file


def test_u_boot_with_its_own_words_for_linux(tmp_path):
    ovmf.require(U_BOOT)
    (tmp_path / "update").write_bytes(qemu.UPDATE)
    shutil.copy(ROOT / "build/ucodebench.bzImage", tmp_path / "kernel")
    with ovmf.running(tmp_path, "-bios", U_BOOT, "-machine", "pc",
                      "-device", "loader,force-raw=on,addr=0x1000000,file=kernel",
                      "-device", "loader,force-raw=on,addr=0x4000000,file=update") as guest:
        guest.await_output(b"Hit any key")
        guest.type(b" ")
        guest.await_output(b"=> ")
        guest.type(f'setenv bootargs "{OPTIONS} $bootargs"; '
                   f"zboot 1000000 - 4000000 {len(qemu.UPDATE):x}\n".encode())
        run = guest.finish()
    check_passes(run)
    assert run.one("begin")["options"].endswith(" rootwait ro")


def test_multiboot_1_under_uefi_finds_the_cpus(tmp_path):
    ovmf.require("grub-mkrescue", "xorriso")
    (tmp_path / "tree/boot/grub").mkdir(parents=True)
    shutil.copy(FLAT_IMAGE, tmp_path / "tree")
    (tmp_path / "tree/update").write_bytes(qemu.UPDATE)
    (tmp_path / "tree/boot/grub/grub.cfg").write_text(
        f"multiboot /ucodebench.bin {OPTIONS}\nmodule /update\nboot\n")
    subprocess.run(["grub-mkrescue", "--locales=", "--themes=", "--fonts=", "-o", "a.iso", "tree"],
                   cwd=tmp_path, check=True, capture_output=True)
    with ovmf.running(tmp_path, *ovmf.firmware(), "-cdrom", "a.iso") as guest:
        run = guest.finish()
    check_passes(run)
    assert run.one("begin")["loader"] == "multiboot1"


def header(magic):
    image = FLAT_IMAGE.read_bytes()[:8192]
    return image[image.index(struct.pack("<I", magic)):]


# Debian has no Limine, so these two hold the headers to what its common/protos/multiboot*.c need.

def test_multiboot_1_asks_for_a_framebuffer():
    _, flags, *_, mode_type = struct.unpack_from("<9I", header(0x1BADB002))
    assert flags & 1 << 2 and mode_type == 0


def test_multiboot_2_leaves_room_for_modules_above_the_image():
    tags = header(0xE85250D6)[16:]
    while (head := struct.unpack_from("<HHI", tags))[0] != 10:
        assert head[0], "the image is not relocatable"
        tags = tags[-(-head[2] // 8) * 8:]
    lowest, _, _, preference = struct.unpack_from("<4I", tags, 8)
    assert preference == 1 and lowest <= 16 << 20
