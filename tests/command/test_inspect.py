import bz2
import gzip
import lzma
import os
import resource
import subprocess
import tracemalloc

import lz4.block
import lz4.frame
import pytest
import zstandard
from support.host_command import ucodebench
from support.microcode_files import as_json, as_text, intel, milan_patch

from ucbench.errors import Failure
from ucbench import library
from ucbench.microcode.files import read_catalog, read_modules


def legacy_lz4(data):
    step = 8 << 20
    blocks = (
        lz4.block.compress(data[start:start + step], store_size=False)
        for start in range(0, len(data), step)
    )
    return b"\x02\x21\x4c\x18" + b"".join(len(b).to_bytes(4, "little") + b for b in blocks)


PACKERS = {
    "gzip": gzip.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0),
    "bzip2": bz2.compress,
    "zstd": zstandard.compress,
    "lz4": lz4.frame.compress,
    "legacy-lz4": legacy_lz4,
}
each_packer = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)


@pytest.fixture
def save(tmp_path):
    def save(data, name="input"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    return save


@pytest.fixture
def cpio(save, tmp_path):
    """An archive made by the real cpio."""

    def cpio(name, data, form="newc"):
        save(data, f"root/{name}")
        return subprocess.run(
            ["cpio", "--quiet", "-o", "-H", form], input=name.encode(), cwd=tmp_path / "root",
            capture_output=True, check=True,
        ).stdout

    return cpio


def revisions(*paths):
    catalog = read_catalog(paths)
    assert [error.message for error in catalog.errors] == []
    return [update.revision for update in catalog.updates]


def test_json_has_one_object_for_each_update(save):
    path = save(intel() + intel(0x806F8, 0x87, 0xFFFF0010, 0x161, extended=[(0x806F6, 0x10)]))
    first, second = as_json("inspect", path)
    assert (first["minimum"], first["extended"]) == (None, [])
    assert second == {
        "file": str(path), "member": None, "offset": 2048, "vendor": "intel",
        "signature": "0x806f8", "platforms": "0x87", "revision": "0xffff0010",
        "date": "2019-04-02", "size": 2048, "minimum": "0x161",
        "extended": [{"signature": "0x806f6", "platforms": "0x10"}],
    }


def test_a_vendor_folder_is_listed_with_notes(save, tmp_path):
    save(intel(minimum=0x200004D, extended=[(0x50655, 1)]), "intel-ucode/06-55-04")
    save(milan_patch(0xA0011D5), "amd/\x1b[2Jpatch")
    save(b"# Notes\n", "README.md")
    save(b"\1\0\0\0", ".git/objects/a")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    result = ucodebench("inspect", ".", cwd=tmp_path)
    assert [line.split() for line in result.stdout.splitlines()[1:]] == [
        r"amd 0xa00f11 - 0xa0011d5 2019-04-02 5568 - ./amd/\x1b[2Jpatch".split(),
        "intel 0x50654 0xb7 0x200005e 2019-04-02 2048 0x200004d ./intel-ucode/06-55-04".split(),
        ["extended:", "0x50655/0x01"],
    ]
    assert "note: ./README.md: not microcode" in result.stderr
    assert "note: ./pipe: not a regular file" in result.stderr


@pytest.mark.parametrize(
    "data, words",
    [
        (intel() + intel()[:-1], "offset 2048: cut short"),
        (b"Read me.\n", "no microcode update"),
        (gzip.compress(bytes(257) + b"ustar" + bytes(250)), "tar archive"),
        (b"\x89LZO\0\r\n", "lzo-compressed"),
    ],
    ids=["cut", "readme", "tar", "lzo"],
)
def test_bad_input_exits_1_with_its_cause(save, data, words):
    result = ucodebench("inspect", save(data), status=1)
    assert words in result.stderr


def test_a_pipe_is_read(save):
    with subprocess.Popen(["cat", save(intel(size=1 << 20))], stdout=subprocess.PIPE) as cat:
        assert "0x200005e" in ucodebench("inspect", "/dev/stdin", stdin=cat.stdout).stdout


@each_packer
def test_compressed_streams_are_joined(save, pack):
    data = intel(revision=1) + intel(revision=2, size=200 * 1024)
    assert revisions(save(pack(data[:3001]) + pack(data[3001:]) + bytes(7))) == [1, 2]


@each_packer
def test_an_initrd_is_searched_before_inside_and_after_compression(save, cpio, pack):
    first, second, third = (
        cpio("kernel/x86/microcode/GenuineIntel.bin", intel(revision=revision), form)
        for revision, form in [(1, "newc"), (2, "crc"), (3, "newc")]
    )
    assert revisions(save(first + pack(second) + third)) == [1, 2, 3]
    assert revisions(save(gzip.compress(pack(second) + b"\0" + third))) == [2, 3]


@each_packer
def test_a_cut_stream_is_an_error(save, pack):
    (error,) = read_catalog([save(pack(intel())[:-3])]).errors
    assert "offset 0: damaged" in error.message and "cut short" in error.message


@each_packer
def test_a_bomb_stops_at_the_limit(save, pack, monkeypatch):
    monkeypatch.setattr(library, "size_limit", lambda: 1 << 20)
    path = save(pack(bytes(2 << 20)) * 500)
    tracemalloc.start()
    catalog = read_catalog([path])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [error.code for error in catalog.errors] == ["size-limit"]
    assert peak < 64 << 20


def test_a_file_over_the_limit_is_refused(save):
    path = save(b"")
    os.truncate(path, 1 << 40)
    assert "512 MiB" in read_catalog([path]).errors[0].message


def test_the_limit_is_for_all_files_together(save, monkeypatch):
    monkeypatch.setattr(library, "size_limit", lambda: 4095)
    catalog = read_catalog([save(intel(), "a"), save(gzip.compress(intel()), "b")])
    assert [error.code for error in catalog.errors] == ["size-limit"]


def test_a_folder_may_hold_more_files_than_can_be_open(save, tmp_path):
    update = intel(size=64 << 10)
    for index in range(300):
        save(update, str(index))
    result = ucodebench(
        "inspect", tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    assert len(result.stdout.splitlines()) == 301


def test_decoding_text_leaves_the_file_alone(save):
    text = as_text(intel(size=64 << 10))
    path = save(text)
    assert revisions(path) == [0x200005E]
    assert path.read_bytes() == text


def test_a_file_is_held_in_memory_once(save):
    path = save(intel(size=1 << 20) * 16)
    tracemalloc.start()
    assert len(revisions(path)) == 16
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24 << 20


def with_little_memory(*words, **options):
    return ucodebench(
        *words, status=1, **options,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (150 << 20, 150 << 20)),
    )


@pytest.mark.parametrize("packed", [False, True])
def test_lack_of_memory_names_the_file(save, packed):
    path = save(gzip.compress(b"x" * (4 << 20)) * 100 if packed else b"")
    if not packed:
        os.truncate(path, 400 << 20)
    assert f"{path}: out of memory" in with_little_memory("inspect", path).stderr


def test_lack_of_memory_after_reading_is_a_message(save, tmp_path):
    path = save(intel(size=1 << 20) * 70)
    done = with_little_memory("image", "ipxe", "--ucode", path, cwd=tmp_path)
    assert "out of memory" in done.stderr and os.listdir(tmp_path) == ["input"]


def test_an_interrupt_inside_the_library_loses_no_update_silently(save, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("ucbench.microcode.catalog.Update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        read_catalog([save(intel())])


def test_modules_hold_the_updates_and_nothing_else(save, tmp_path):
    text = as_text(intel())
    path = save(gzip.compress(text), "microcode.dat.gz")
    save(b"Read me.\n", "README")
    modules, catalog = read_modules([tmp_path])
    assert modules == [(str(path), intel())]
    assert [finding.code for finding in catalog.findings] == ["not-microcode"]

    save(intel()[:100], "cut")
    with pytest.raises(Failure, match="cut, offset 0"):
        read_modules([tmp_path])
