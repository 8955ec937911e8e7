"""Microcode in tar, zip, deb and rpm files, and in unified kernel images."""

import gzip
import io
import lzma
import struct
import subprocess
import tarfile
import zipfile

import libarchive
import pytest
import zstandard
from support.host_command import ROOT, ucodebench
from support.microcode_files import as_json, as_text, intel, milan_patch

from ucbench.files import opener
from ucbench.microcode.files import read_catalog, read_modules

RELEASE = {
    "README": b"Read me.\n",
    "intel-ucode/06-55-04": intel(revision=1),
    "amd-ucode/patch.bin.xz": lzma.compress(milan_patch(0xA0011D5)),
}


def tar(members):
    """A text in place of bytes is a symbolic link, or a hard one if it starts with =."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(data, str):
                entry.type = tarfile.LNKTYPE if data[0] == "=" else tarfile.SYMTYPE
                entry.linkname, data = data.lstrip("="), b""
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def written(members, *form):
    blocks = []
    with libarchive.custom_writer(lambda data: blocks.append(bytes(data)) or len(data), *form,
                                  block_size=1) as archive:
        for name, data in members.items():
            archive.add_file_from_memory(name, len(data), data)
    return b"".join(blocks)


def deb(members):
    parts = {"debian-binary": b"2.0\n", "data.tar.xz": lzma.compress(tar(members))}
    return written(parts, "ar_bsd")


def rpm(members):
    lead = b"\xed\xab\xee\xdb\3\0\0\0".ljust(96, b"\0")
    header = struct.pack(">4s4xII", b"\x8e\xad\xe8\1", 1, 8) + bytes(24)
    return lead + 2 * header + zstandard.compress(written(members, "cpio_newc"))


DOWNLOADS = {
    "tar": tar,
    "tar.gz": lambda members: gzip.compress(tar(members)),
    "tar.zst": lambda members: zstandard.compress(tar(members)),
    "tar.lz": lambda members: written(members, "ustar", "lzip"),
    "tar.Z": lambda members: written(members, "ustar", "compress"),
    "zip": zipped,
    "deb": deb,
    "rpm": rpm,
    "zip of a deb": lambda members: zipped({"microcode.deb": deb(members)}),
}
each_download = pytest.mark.parametrize("pack", DOWNLOADS.values(), ids=DOWNLOADS)


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "download").write_bytes(data)
        return read_catalog([tmp_path / "download"])

    return read


def revisions(catalog):
    assert catalog.errors == []
    return [update.revision for update in catalog.updates]


@each_download
def test_a_download_opens_as_it_is(read, pack):
    catalog = read(pack(RELEASE))
    assert revisions(catalog) == [1, 0xA0011D5]
    (note,) = catalog.findings
    assert note.severity == "note" and "README" in note.message


@each_download
def test_a_download_without_microcode_is_named(read, pack):
    (error,) = read(pack({"README": b"Read me.\n"})).errors
    assert "download: no microcode update" in error.message


@each_download
def test_no_cut_loses_an_update_silently(read, pack):
    data = pack(RELEASE)
    for size in {*range(512, len(data), 512), *range(300, len(data), 331)}:
        catalog = read(data[:size])
        assert catalog.errors or len(catalog.updates) == 2, size


def test_a_wrong_checksum_is_an_error_though_an_amd_patch_has_none(read):
    members = {"patch": milan_patch(0xA0011D5)}
    for data in zipped(members, zipfile.ZIP_STORED), gzip.compress(tar(members), 0):
        assert revisions(read(data)) == [0xA0011D5]
        (error,) = read(data[:4000] + b"\1" + data[4001:]).errors
        assert "CRC" in error.message or "data check" in error.message


def test_joined_tar_archives_are_all_read(read):
    assert revisions(read(tar({"a": intel(revision=1)}) + tar({"a": intel(revision=2)}))) == [1, 2]


def test_links_stay_inside_the_archive(read, tmp_path):
    (tmp_path / "outside").write_bytes(intel(revision=9))
    catalog = read(tar({
        "./u/06-8f-05": as_text(intel(revision=1)), "./u/06-8f-06": "06-8f-07",
        "./u/06-8f-07": "=./u/06-8f-05", "u/alias": "06-8f-05", ".git/old": intel(revision=8),
        "out": str(tmp_path / "outside"), "loop": "loop",
    }))
    assert revisions(catalog) == [1, 1, 1]
    assert [update.file[-2:] for update in catalog.updates] == ["05", "06", "07"]
    assert [finding.code for finding in catalog.findings] == ["link", "link", "not-microcode"]


def test_nesting_has_a_limit(read):
    data = intel(revision=1)
    for _ in range(4):
        data = zipped({"inner": data})
    assert revisions(read(data)) == [1]
    assert "nested more than 4 deep" in read(zipped({"inner": data})).errors[0].message


@pytest.mark.parametrize("members", [
    {"large": bytes(2 << 20)},
    {str(number): b"x" for number in range(300)},
    {str(number): gzip.compress(tar({}) + bytes(400 << 10)) + gzip.compress(tar({}))
     for number in range(9)},
    {str(number): gzip.compress(tar({"a": b"x"}) + bytes(400 << 10)) for number in range(9)},
], ids=["large", "many", "compressed", "padded"])
def test_the_size_limit_holds_inside(read, monkeypatch, members):
    monkeypatch.setattr(opener, "LARGEST_UNPACKED", 1 << 20)
    assert [error.code for error in read(zipped(members)).errors] == ["size-limit"]


def test_only_a_download_needs_libarchive(tmp_path):
    for module in ("libarchive", "pefile", "bs4"):
        (tmp_path / f"{module}.py").write_text("raise ModuleNotFoundError(name=__name__)")
    (tmp_path / "plain").write_bytes(intel())
    (tmp_path / "download").write_bytes(tar(RELEASE))
    without = dict(cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)})
    assert "0x200005e" in ucodebench("inspect", "plain", **without).stdout
    assert "--ucode" in ucodebench("run", "--help", **without).stdout
    assert "python3-libarchive-c" in ucodebench("inspect", "download", status=1, **without).stderr


def test_every_command_takes_a_download(tmp_path):
    update = intel(0x806F8, 0x87, 0x2B000650, extended=[(0x806F7, 0x87)])
    path = tmp_path / "release.zip"
    path.write_bytes(zipped({"06-8f-07": update, "06-8f-08": update, "key": b"secret"}))
    (tmp_path / "fleet.csv").write_text("a,0x806f8,0,0x2b000643\n")
    (row,) = as_json("plan", "--fleet", tmp_path / "fleet.csv", path)
    assert (row["update"]["file"], row["update"]["member"]) == (str(path), "06-8f-08")
    assert [data for _, data in read_modules([path])[0]] == [update, update]
    ucodebench("image", "ipxe", "-o", "out", "--ucode", path, cwd=tmp_path)
    packed = read_catalog([tmp_path / "out/microcode.cpio"]).updates
    assert [(one.member, one.data) for one in packed] == [
        ("microcode/06-8f-07", update), ("microcode/06-8f-08", update)]


def test_links_to_and_through_folders_are_followed(read):
    catalog = read(tar({"v1/06-8f-05": intel(), "latest": "v1", "06-8f-07": "latest/06-8f-05"}))
    assert [update.file[-2:] for update in catalog.updates] == ["05", "07"]
    assert not catalog.findings


def test_a_firmware_folder_gives_its_microcode_and_one_note(tmp_path):
    (tmp_path / "intel-ucode").mkdir()
    (tmp_path / "intel-ucode/06-55-04.zst").write_bytes(zstandard.compress(intel(revision=1)))
    for number in range(30):
        (tmp_path / f"radio{number}.bin.xz").write_bytes(lzma.compress(b"\1\0\0\0" + bytes(999)))
    (tmp_path / "regulatory.db").symlink_to("not-installed")
    catalog = read_catalog([tmp_path])
    assert revisions(catalog) == [1]
    assert [finding.severity for finding in catalog.findings] == ["warning", "note"]
    (tmp_path / "intel-ucode/new.bin").symlink_to("not-installed")
    assert [error.code for error in read_catalog([tmp_path]).errors] == ["unreadable"]


def test_a_unified_kernel_image_is_read(read, tmp_path):
    early, main = (written({"kernel/x86/microcode/GenuineIntel.bin": intel(revision=revision)},
                           "cpio_newc") for revision in (1, 2))
    command = ["objcopy", ROOT / "build/ucodebench.efi", "uki.efi"]
    for index, (name, data) in enumerate({".ucode": early, ".initrd": gzip.compress(main)}.items()):
        (tmp_path / name).write_bytes(data)
        command += [f"--add-section={name}={name}",
                    f"--change-section-vma={name}={index + 1 << 26}"]
    subprocess.run(command, cwd=tmp_path, check=True)
    image = (tmp_path / "uki.efi").read_bytes()
    assert revisions(read(image)) == [1, 2]
    for size in (1000, image.index(early) + 100, image.index(early) + len(early) + 1000):
        assert "cannot open this unified kernel image" in read(image[:size]).errors[0].message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_a_readme_ahead_of_intel_text_is_a_warning(read, encoding):
    readme = "Microcode\n\nEach header starts 0x00000001, 0x00000002.\n"
    text = readme + "/* 06-55-04 */\n" + as_text(intel(revision=1) + intel(revision=2)).decode()
    catalog = read(text.encode(encoding))
    assert revisions(catalog) == [1, 2]
    assert [finding.code for finding in catalog.findings] == ["stray-bytes"]
    assert "cut" in read(text[:-50].encode(encoding)).errors[0].message
    assert read(readme.encode(encoding)).findings[0].code == "not-microcode"
