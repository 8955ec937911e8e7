"""The ISO, under both firmwares, as a CD and as a disk."""

import re
import subprocess

import pytest
from support import media
from support.host_command import ROOT, environment, ucodebench, wait_until
from ucbench.log import splitter


@pytest.mark.parametrize("firmware", media.FIRMWARE)
@pytest.mark.parametrize("drive", ["cdrom", "disk"])
def test_it_boots_its_options_unattended(tmp_path, firmware, drive):
    iso = tmp_path / "a.iso"
    ucodebench("image", "iso", "-o", iso, "--ucode", media.vendor_folder(tmp_path / "intel-ucode"),
               "--args", "mode=serial then=exit")
    found, output = media.boot(*media.FIRMWARE[firmware], *media.OFFLINE,
                               "-drive", f"file={iso},format=raw,media={drive}", status=media.FAIL)
    assert media.outcome(found) == ("serial", "ignored", media.NEWER)
    assert len(found.all("cpu")) == 4
    assert re.search(rb"Inspect.*serially.*in parallel", output, re.S)


def test_its_files_boot_from_a_fat_stick_under_uefi(tmp_path):
    (tmp_path / "update").write_bytes(media.update())
    ucodebench("image", "--ucode", "update", "--args", "mode=inspect then=exit", cwd=tmp_path)
    # By the Joliet names, which are those that Windows copies.
    subprocess.run(["xorriso", "-osirrox", "on", "-read_fs", "norock", "-indev", "ucodebench.iso",
                    "-extract", "/", "files", "-rollback_end"], cwd=tmp_path, check=True)
    # GRUB would put a smaller one at address 0, which OVMF 2025 leaves free but cannot read into.
    assert (tmp_path / "files/boot/microcode.cpio").stat().st_size > 640 * 1024
    found, _ = media.boot(
        *media.FIRMWARE["uefi"], *media.OFFLINE,
        "-drive", f"file=fat:{tmp_path / 'files'},format=raw,if=virtio,readonly=on",
        status=media.PASS,
    )
    assert media.outcome(found) == ("inspect", "ready", media.NEWER)


def test_make_keeps_odd_options_and_names_as_text(tmp_path):
    name = tmp_path / "it's $(shell touch pwned) `touch pwned`.bin"
    name.write_bytes(media.update())
    options = "mode=inspect then=exit BOOTIF=$(shell>pwned);halt;${x}`y`#}"
    # In the checkout, with a build folder that borrows the files which are already built.
    subprocess.run(["make", "-o", "all", "iso", f"BUILD={tmp_path}", f"UCODE={name}",
                    f"ARGS={options}"], cwd=ROOT, env=environment(), check=True)
    found, _ = media.boot(*media.OFFLINE, "-cdrom", tmp_path / "ucodebench.iso", status=media.PASS)
    assert found.first("begin")["options"] == options
    assert media.outcome(found) == ("inspect", "ready", media.NEWER)
    assert not (ROOT / "pwned").exists()


@pytest.mark.parametrize("options, keys, mode", [
    ("", b"", "inspect"),
    ("", b"\x0e\x0e\r", "parallel"),
    ("steps=l1tf", b"\x0e\x0e\r", "serial"),
])
def test_the_menu_works_over_the_serial_port(tmp_path, options, keys, mode):
    (tmp_path / "update").write_bytes(media.update())
    ucodebench("image", "--ucode", "update", "--args", options, cwd=tmp_path)
    log = tmp_path / "a.log"
    # Only the second port is there, as on many servers. GRUB must not read keys from the first.
    command = [*media.QEMU, *media.OFFLINE, "-cdrom", "ucodebench.iso", "-serial", "none",
               "-chardev", "stdio,id=line,signal=off", "-device", "isa-serial,index=1,chardev=line"]
    with log.open("wb") as output:
        qemu = subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=output)
    try:
        wait_until(lambda: b"GNU GRUB" in log.read_bytes())
        qemu.stdin.write(keys)
        qemu.stdin.close()
        wait_until(lambda: any(found.ended for found in splitter.read(log)))
    finally:
        qemu.kill()
        qemu.wait()
    assert media.outcome(next(splitter.read(log)))[0] == mode
