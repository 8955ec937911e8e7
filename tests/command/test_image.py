"""What `ucodebench image` puts into an image, and what it refuses."""

import gzip
import lzma
import os
import subprocess

import pytest
from support import media
from support.host_command import ucodebench
from ucbench import cli
from ucbench.media import iso, payload
from ucbench.microcode import files


def revisions(path):
    return sorted(update.revision for update in files.read_catalog([path]).updates)


def archive(folder, members):
    folder.mkdir()
    for name, content in members.items():
        (folder / name).write_bytes(content)
    return subprocess.run(["cpio", "-o", "-H", "newc"], input="\n".join(members).encode(),
                          cwd=folder, capture_output=True, check=True).stdout


def test_compressed_files_are_unpacked_and_an_initrd_keeps_its_secrets(tmp_path):
    (tmp_path / "a.xz").write_bytes(lzma.compress(media.update(revision=1)))
    early = archive(tmp_path / "early", {"x": b"odd", "GenuineIntel.bin": media.update(revision=2)})
    main = archive(tmp_path / "main", {"key": b"secret", "more": media.update(revision=3)})
    (tmp_path / "initrd").write_bytes(early + gzip.compress(main))
    ucodebench("image", "ipxe", "-o", "out", "--ucode", "a.xz", "initrd", cwd=tmp_path)
    module = tmp_path / "out" / "microcode.cpio"
    assert revisions(module) == [1, 2, 3]
    assert b"secret" not in module.read_bytes()


@pytest.mark.parametrize("kind", ["iso", "uefi", "ipxe"])
def test_damaged_microcode_is_refused(tmp_path, kind):
    (tmp_path / "bad").write_bytes(media.update()[:-1024])
    done = ucodebench("image", kind, "--ucode", "bad", cwd=tmp_path, status=1)
    assert "cut short" in done.stderr and os.listdir(tmp_path) == ["bad"]


@pytest.mark.parametrize("installed", [True, False])
def test_the_default_is_the_system_s_microcode_or_none(tmp_path, monkeypatch, capsys, installed):
    if installed:
        media.vendor_folder(tmp_path / "intel-ucode")
    monkeypatch.setattr(payload, "_SYSTEM_FOLDERS", [tmp_path / "intel-ucode"])
    arguments = cli.build_parsers(["image"])[""].parse_args(["image", "ipxe", f"-o{tmp_path}"])
    assert arguments.run_command(arguments) == 0
    assert ("151 updates" if installed else "no microcode") in capsys.readouterr().err
    assert (tmp_path / "microcode.cpio").exists() == installed
    assert "ucodebench.bin mode=inspect\n" in (tmp_path / "ucodebench.ipxe").read_text()


def test_menu_entries_keep_the_console_but_not_the_modes():
    options = {"mode": "serial,parallel", "revision": "0x1,0x2", "console": "ttyS1,57600",
               "baseline": "0x1", "odd": "it's"}
    menu = iso.menu(options, True)
    subprocess.run(["grub-script-check"], input=menu.encode(), check=True)
    assert "set speed=57600" in menu
    assert "start 'console=ttyS1,57600' 'odd=it'\\''s' 'mode=inspect'\n" in menu


@pytest.mark.parametrize("words, message", [
    (["ipxe", "--args", "ucode=${x}"], "cannot carry"),
    (["iso", "--args", "parallel"], "unknown option 'parallel'"),
    (["uefi", "--args", "mode=paralel"], "mode= takes serial, parallel"),
    (["iso", "--args", "mode=serial,lead revision=0x5e"], "one revision for each mode"),
    (["iso", "-o", "."], "not a regular file"),
    (["uefi", "-o", "."], "is not from ucodebench"),
])
def test_wrong_usage_writes_nothing(tmp_path, words, message):
    loader = tmp_path / "EFI/BOOT/BOOTX64.EFI"
    loader.parent.mkdir(parents=True)
    loader.write_text("shim")
    assert message in ucodebench("image", *words, cwd=tmp_path, status=2).stderr
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["shim"]
