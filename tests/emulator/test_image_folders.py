"""The iPXE folder from QEMU's own TFTP server, and the UEFI folder as a FAT disk."""

import pytest
from support import media
from support.host_command import ucodebench
from ucbench import paths


def build(kind, tmp_path):
    ucodebench("image", kind, "-o", tmp_path / kind, "--args", "mode=inspect then=exit",
               "--ucode", media.vendor_folder(tmp_path / "intel-ucode"))
    return tmp_path / kind


@pytest.mark.parametrize("firmware", media.FIRMWARE)
def test_ipxe(tmp_path, firmware):
    folder = build("ipxe", tmp_path)
    found, _ = media.boot(
        *media.FIRMWARE[firmware],
        "-netdev", f"user,id=net,restrict=on,ipv6=off,tftp={folder},bootfile=ucodebench.ipxe",
        "-device", "e1000,netdev=net,bootindex=1",
        *(["-kernel", "/usr/lib/ipxe/ipxe.efi"] if firmware == "uefi" else []),
        status=media.PASS,
    )
    assert media.outcome(found) == ("inspect", "ready", media.NEWER)


def test_the_kernel_prefers_the_module_named_for_its_cpu(tmp_path):
    for name in ("06-55-03", "06-55-04"):
        (tmp_path / name).write_bytes(media.update())
    found, _ = media.boot(
        *media.OFFLINE, "-kernel", paths.built_file("ucodebench.bin"),
        "-initrd", f"{tmp_path}/06-55-03,{tmp_path}/06-55-04", "-append", "mode=inspect then=exit",
        status=media.PASS,
    )
    assert found.first("update")["file"].endswith("/06-55-04")


def test_uefi(tmp_path):
    found, _ = media.boot(
        *media.FIRMWARE["uefi"], *media.OFFLINE,
        "-drive", f"file=fat:{build('uefi', tmp_path)},format=raw,if=virtio,readonly=on",
        status=media.PASS,
    )
    assert media.outcome(found) == ("inspect", "ready", media.NEWER)
