"""What `ucodebench image` puts into an image, and what it refuses."""

import contextlib
import gzip
import lzma
import os
import resource
import shutil
import subprocess

import pytest
from support import media
from support.host_command import ROOT, ucodebench
from support.microcode_files import intel, milan_patch
from ucbench import cli
from ucbench.errors import UsageError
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


@pytest.mark.parametrize("given, kept", [
    ({"steps": "l1tf", "then": "exit"}, {"then": "exit"}),
    ({"steps": "costs,load,costs"}, {"steps": "costs,load,costs"}),
    ({"mode": "parallel", "width": "4"}, {}),
])
def test_each_menu_entry_does_what_its_title_says(given, kept):
    own, inspect, serial, parallel, impact, l1tf = iso.entries(given, True).values()
    assert own == given
    assert inspect["mode"] == "inspect" and "steps" not in inspect
    assert (serial, parallel) == (kept | {"mode": "serial"}, kept | {"mode": "parallel"})
    assert impact == kept | {"mode": "parallel", "steps": "costs,load,costs"}
    assert l1tf == kept | {"steps": "l1tf"}


def test_with_no_microcode_no_entry_offers_a_load():
    assert list(iso.entries({"mode": "inspect"}, False).values()) == [
        {"mode": "inspect"}, {"steps": "l1tf"}
    ]


@pytest.fixture
def update(tmp_path):
    (tmp_path / "update").write_bytes(media.update())
    return tmp_path / "update"


@pytest.mark.parametrize("options, warned", [
    ("console=ttyS1", True), ("ask=30", True), (f"steps=costs baseline={media.NEWER:x}", True),
    ("steps=l1tf", False), ("mode=parallel", False), ("", False),
])
def test_a_load_that_was_not_named_is_a_warning(tmp_path, update, options, warned):
    done = ucodebench("image", "ipxe", "--ucode", update, "--args", options, cwd=tmp_path)
    assert ("warning: --args has no mode=" in done.stderr) == warned


@pytest.mark.parametrize("option", ["revision", "baseline"])
def test_a_revision_that_is_in_no_file_is_refused(tmp_path, update, option):
    words = ["image", "uefi", "--ucode", update, "--args"]
    done = ucodebench(*words, f"mode=serial {option}=0x5e", cwd=tmp_path, status=2)
    assert f"{option}= names 0x5e" in done.stderr and os.listdir(tmp_path) == ["update"]
    ucodebench(*words, f"mode=serial {option}={media.NEWER:#x}", cwd=tmp_path)


@pytest.mark.parametrize("kinds, options, has_microcode, cause", [
    ("iso uefi ipxe", f"revision={media.NEWER:x},{media.NEWER:x}", True, "one revision for each"),
    ("iso ipxe", "mode=inspect ucode=x", True, "ucode= is for the UEFI application"),
    ("iso uefi ipxe", "mode=parallel", False, "no microcode"),
    ("iso uefi ipxe", "steps=costs baseline=0x1", False, "no microcode"),
    ("iso uefi ipxe", "ask=30 mode=empty,serial", False, "no microcode"),
    ("uefi", "mode=parallel ucode=added-later", False, None),
    ("iso uefi ipxe", "steps=l1tf", False, None),
])
def test_an_image_is_built_only_if_the_kernel_would_accept_it(
    tmp_path, monkeypatch, update, kinds, options, has_microcode, cause
):
    monkeypatch.setattr(payload, "system_microcode", lambda: [update] if has_microcode else [])
    for kind in kinds.split():
        words = ["image", kind, "-o", str(tmp_path / kind), "--args", options]
        arguments = cli.build_parsers(["image"])[""].parse_args(words)
        with pytest.raises(UsageError, match=cause) if cause else contextlib.nullcontext():
            arguments.run_command(arguments)
        assert (tmp_path / kind).exists() == (not cause)


@pytest.mark.parametrize("consoles", ["tty0 console=ttyS1,57600", "ttyS1,57600 console=tty0"])
def test_the_serial_console_is_kept_beside_the_screen(tmp_path, update, consoles):
    ucodebench("image", "ipxe", "--ucode", update, "--args", f"mode=inspect console={consoles}",
               "-o", tmp_path)
    assert "mode=inspect console=ttyS1,57600\n" in (tmp_path / "ucodebench.ipxe").read_text()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_an_image_replaces_an_earlier_image_but_no_log_or_input(tmp_path, update):
    shutil.copy(ROOT / "tests/samples/ucb1-modelled.log", tmp_path / "boot.txt")
    (tmp_path / "link.iso").symlink_to(update)
    before = contents(tmp_path)
    for name, cause in [("boot.txt", "not an"), ("update", "an input"), ("link.iso", "an input")]:
        done = ucodebench("image", "--ucode", update, "-o", name, cwd=tmp_path, status=2)
        assert f"{name} is {cause}" in done.stderr
    assert contents(tmp_path) == before
    for mode in ("serial", "package"):
        ucodebench("image", "--ucode", ".", "--args", f"mode={mode}", cwd=tmp_path)
    assert b"Run with mode=package" in (tmp_path / "ucodebench.iso").read_bytes()


@pytest.mark.parametrize("kind", ["iso", "uefi", "ipxe"])
def test_a_failed_write_leaves_the_earlier_image_whole(tmp_path, update, kind):
    ucodebench("image", kind, "--ucode", update, "-o", "out", cwd=tmp_path)
    (tmp_path / "large").write_bytes(media.update() * 1024)
    before = contents(tmp_path)
    done = ucodebench(
        "image", kind, "--ucode", "large", "--args", "mode=parallel", "-o", "out",
        cwd=tmp_path, env={"TMPDIR": str(tmp_path)}, status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert " out" in done.stderr and "File too large" in done.stderr
    assert contents(tmp_path) == before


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


@pytest.mark.parametrize("options, warned", [
    ("mode=serial,parallel", True),
    ("mode=serial,parallel reload=on", True),
    ("mode=serial,parallel revision=0x2,0x2", True),
    ("mode=serial,parallel revision=0x1,0x2", False),
    ("mode=inspect,empty,parallel", False),
    ("revision=each baseline=0x50654/0:0x1", False),
])
def test_a_run_that_cannot_upgrade_is_warned_of(tmp_path, options, warned):
    (tmp_path / "u").write_bytes(intel(revision=1) + intel(revision=2))
    done = ucodebench("image", "ipxe", "--ucode", "u", "--args", options, cwd=tmp_path)
    assert ("only the first run can upgrade" in done.stderr) == warned


def for_fleet(folder, rows, *more, status=0):
    (folder / "intel").write_bytes(
        b"".join(intel(revision=0x2000000 + low) for low in (0x43, 0x5A, 0x5E, 0x65))
        + intel(0x50657, revision=0x5000021))
    (folder / "amd").write_bytes(milan_patch(0xA0011D1) + milan_patch(0xA0011D5))
    (folder / "fleet").write_text(rows)
    return ucodebench("image", "uefi", "-o", ".", "--fleet", "fleet", "--ucode", "intel", "amd",
                      *more, cwd=folder, status=status).stderr


@pytest.mark.parametrize("options, more", [("mode=parallel", []), ("revision=each", [0x200005E])])
def test_a_fleet_s_image_has_each_machine_s_start_and_target(tmp_path, options, more):
    said = for_fleet(tmp_path, "a,0x50654,0,0x200005a\nb,0xa00f11,,0xa0011d1\n", "--args", options)
    assert revisions(tmp_path / "EFI/BOOT/microcode.cpio") == [
        0x200005A, *more, 0x2000065, 0xA0011D1, 0xA0011D5]
    assert "baseline=0x50654/0:0x200005a,0xa00f11:0xa0011d1" in (
        tmp_path / "EFI/BOOT/ucodebench.conf").read_text().split()
    assert ": a:" not in said and "warning: a" not in said and "warning: b" not in said


@pytest.mark.parametrize("row, words, baseline", [
    ("0x50654,1,0x2000050", "0x2000050, is in no file", "0x50654/1:0x2000050"),
    ("0x50657,0,0x5000021", "no update for it", "0x50657/0:0x5000021"),
    ("0x806f8,0,0x2b000643", "no update for it", "0x806f8/0:0x2b000643"),
    ("0x50654,0,0x200005e", "starts from 0x200005a", "baseline=0x50654/0:0x200005a\n"),
    ("0x50654,,0x200005e", "starts from 0x200005a", "0x50654/0:0x200005a,0x50654/1:0x200005e"),
    ("0x50654,1,-", "left out", "baseline=0x50654/0:0x200005a\n"),
])
def test_a_machine_that_the_image_cannot_serve_is_named(tmp_path, row, words, baseline):
    said = for_fleet(tmp_path, f"odd,{row}\nweb,0x50654,0,0x200005a\n")
    assert any(line.startswith("warning: odd: ") and words in line for line in said.splitlines())
    assert "warning: web" not in said and baseline in said


def test_no_image_is_built_for_a_fleet_that_is_not_known(tmp_path):
    assert "db3" in for_fleet(tmp_path, "db3 | UNREACHABLE! => {}\n", status=1)
    assert "leave baseline= out" in for_fleet(tmp_path, "", "--args", "baseline=0x1", status=2)
    assert not (tmp_path / "EFI").exists()
