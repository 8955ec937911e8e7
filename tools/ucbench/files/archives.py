"""Lists the members of archives and unified kernel images. No path in one ever reaches the disk."""

import ctypes
import logging
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from ucbench.files.streams import CHUNK, Stream, Unreadable, decompressed

_LARGEST_IN_MEMORY = 512 << 20
_MOST_LINK_HOPS = 8
_MICROCODE_SECTIONS = (b".ucode\0\0", b".initrd\0")


@dataclass(frozen=True)
class Kind:
    name: str
    start: bytes  # A pattern.
    format: str  # This and `filter` are libarchive's names.
    filter: str = "none"
    end: bytes = b""  # libarchive takes a cut between two members for the end.
    seeks: bool = False  # Its table of contents comes last, so it is held in memory.


_UNIFIED_KERNEL = Kind("unified kernel image", rb"MZ.{,4096}(%s|%s)" % _MICROCODE_SECTIONS, "")
_RPM = Kind("rpm package", rb"\xed\xab\xee\xdb", "raw", "rpm")
_RPM_PAYLOAD = Kind(_RPM.name, b"", "cpio")
_KINDS = (
    Kind("tar archive", rb".{257}ustar(\0| {2}\0)", "tar", end=rb"\0{1024}\Z"),
    Kind("zip archive", rb"PK(\x03\x04|\x05\x06)", "zip", end=rb"PK\x05\x06.{18}", seeks=True),
    Kind("7z archive", rb"7z\xbc\xaf\x27\x1c", "7zip", seeks=True),
    Kind("rar archive", rb"Rar!\x1a\x07", "all"),
    Kind("deb package", rb"!<arch>\ndebian", "ar"),
    Kind("lzo-compressed file", rb"\x89LZO", "raw", "lzop"),
    Kind("lzip-compressed file", rb"LZIP\x01", "raw", "lzip"),
    Kind("compress(1) file", rb"\x1f\x9d[\x89-\x90]", "raw", "compress"),
    _RPM,
    _UNIFIED_KERNEL,
)


@dataclass(frozen=True)
class Member:
    path: str  # Empty for the one stream of a compressed file.
    chunks: Iterator[bytes]  # Valid until the next member.
    link: str = ""  # For a link: the path that it leads to, from the archive's root.
    dangling: bool = False


def kind_of(stream: Stream) -> Kind | None:
    start = stream.peek(4200)
    return next((kind for kind in _KINDS if re.match(kind.start, start, re.DOTALL)), None)


def _path(name: str | bytes | None, folder: str = "") -> str:
    text = name.decode(errors="replace") if isinstance(name, bytes) else name or "?"
    return posixpath.normpath(posixpath.join(folder, text)).lstrip("/")


class _Archive:
    """libarchive, fed from a stream."""

    def __init__(self, kind: Kind, stream: Stream) -> None:
        self._kind, self._stream = kind, stream
        self._previous = self._latest = b""  # libarchive points into the latest chunk.
        self._raised: BaseException | None = None

    def _supply(self, _archive: int, _context: int, address: Any) -> int:
        try:
            if not (chunk := self._stream.read(CHUNK)):
                return 0
            self._previous, self._latest = self._latest, chunk
            address[0] = ctypes.cast(ctypes.c_char_p(chunk), ctypes.c_void_p)
            return len(chunk)
        except BaseException as error:  # ctypes would drop it.
            self._raised = error
            return -1

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        from libarchive import ArchiveError

        try:
            yield
        except (ArchiveError, ValueError) as error:
            reason = getattr(error, "msg", error) or "it is cut short"
            self._raised = self._raised or _damaged(self._stream, self._kind, reason)
        if self._raised:
            raise self._raised

    def _data(self, archive: Any, path: str) -> Iterator[bytes]:
        """The binding's get_blocks() would take a wrong CRC, a mere warning, for a length."""
        from libarchive import ffi

        block = ctypes.create_string_buffer(CHUNK)
        with self._named_errors():
            while (size := ffi.read_data(archive, block, CHUNK)) > 0:
                yield ctypes.string_at(block, size)
            if size < 0:
                raise ValueError(f"{path}: {ffi.error_string(archive).decode()}")

    def _entries(self) -> Iterator[tuple[Any, str, Iterator[bytes]]]:
        from libarchive import ffi, read

        logging.getLogger("libarchive").setLevel(logging.ERROR)  # We report what matters.
        kind = self._kind
        callbacks = ffi.OPEN_CALLBACK(), ffi.READ_CALLBACK(self._supply), ffi.CLOSE_CALLBACK()
        with self._named_errors(), read.new_archive_read(kind.format, kind.filter) as archive:
            handle = ctypes.c_void_p(archive)
            if kind.format == "tar":  # Or all but the first of several joined would be lost.
                ffi.libarchive.archive_read_set_options(handle, b"read_concatenated_archives")
            if kind.seeks:
                self._latest = bytes(self._stream.whole(_LARGEST_IN_MEMORY))
                ffi.read_open_memory(archive, self._latest, len(self._latest))
            else:
                ffi.read_open(archive, None, *callbacks)
            if kind.format == "raw" and ffi.libarchive.archive_filter_count(handle) < 2:
                raise ValueError("its header is damaged")
            for entry in read.ArchiveRead(archive):
                path = "" if kind.format == "raw" else _path(entry.pathname)
                yield entry, path, self._data(archive, path)
            for chunk in self._stream:  # A compression around it has its checksum at the end.
                self._previous, self._latest = self._latest, chunk
            if not re.search(kind.end, self._previous + self._latest[-CHUNK:], re.DOTALL):
                raise ValueError("it is cut short")

    def members(self) -> Iterator[Member]:
        files, folders, empty, links = set(), set[str](), [], {}
        for entry, path, data in self._entries():
            if entry.issym or entry.islnk and not entry.size:
                links[path] = _path(entry.linkpath, posixpath.dirname(path) * entry.issym)
            elif not entry.isdir:
                files.add(path)
                folders.update(map(str, PurePosixPath(path).parents))
                if entry.islnk:  # In cpio only the last of a file's hard links has the bytes.
                    links[_path(entry.linkpath)] = path
                if entry.size == 0 and self._kind is _RPM_PAYLOAD:
                    empty.append(path)
                else:
                    yield Member(path, data)
        yield from (Member(path, iter(())) for path in empty if path not in links)
        for path, target in links.items():
            # The files of a folder are read once, as the walker reads them.
            if (target := _followed(target, links)) not in folders:
                yield Member(path, iter(()), target, dangling=target not in files)


def _followed(path: str, links: dict[str, str]) -> str:
    for _ in range(_MOST_LINK_HOPS):
        if link := next(filter(links.get, map(str, [path, *PurePosixPath(path).parents])), None):
            path = _path(links[link] + path[len(link):])
    return path


def _damaged(stream: Stream, kind: Kind, reason: object) -> Unreadable:
    return Unreadable(stream.name, f"cannot open this {kind.name}: {reason}")


def _sections(stream: Stream) -> Iterator[Member]:
    import pefile

    data = stream.whole(_LARGEST_IN_MEMORY)
    try:
        sections = pefile.PE(data=data, fast_load=True).sections
    except pefile.PEFormatError as error:
        raise _damaged(stream, _UNIFIED_KERNEL, error.value) from error
    # pefile stops at the first section that lies outside the file.
    ends = [section.PointerToRawData + section.SizeOfRawData for section in sections]
    if not ends or max(ends) > len(data):
        raise _damaged(stream, _UNIFIED_KERNEL, "it is cut short")
    for section in sections:
        if section.Name in _MICROCODE_SECTIONS:
            start = section.PointerToRawData
            content = data[start:start + min(section.Misc_VirtualSize, section.SizeOfRawData)]
            yield Member(section.Name.rstrip(b"\0").decode(), iter([bytes(content)]))


def members(kind: Kind, stream: Stream) -> Iterator[Member]:
    """The files in order, and then the links. Raises Unreadable."""
    try:
        if kind is _UNIFIED_KERNEL:
            yield from _sections(stream)
        elif kind is _RPM:
            for payload in _Archive(kind, stream).members():
                cpio = Stream(stream.name, decompressed(Stream(stream.name, payload.chunks)))
                yield from _Archive(_RPM_PAYLOAD, cpio).members()
        else:
            yield from _Archive(kind, stream).members()
    except ImportError as error:
        package = "pefile" if kind is _UNIFIED_KERNEL else "libarchive-c"
        reason = f"a {kind.name} needs the package python3-{package}"
        raise Unreadable(stream.name, reason) from error
