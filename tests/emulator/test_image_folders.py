"""The iPXE folder from QEMU's own TFTP server, and the UEFI folder as a FAT disk."""

import pytest
from support import media
from support.host_command import ucodebench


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


def test_uefi(tmp_path):
    found, _ = media.boot(
        *media.FIRMWARE["uefi"], *media.OFFLINE,
        "-drive", f"file=fat:{build('uefi', tmp_path)},format=raw,if=virtio,readonly=on",
        status=media.PASS,
    )
    assert media.outcome(found) == ("inspect", "ready", media.NEWER)
