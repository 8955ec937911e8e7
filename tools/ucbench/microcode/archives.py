"""Opens downloads and unified kernel images in memory. No path in one ever reaches the disk."""

import ctypes
import logging
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ucbench import library
from ucbench.errors import Failure
from ucbench.microcode.unpack import TooLarge, unpack

# What each member counts for besides its bytes, so that the size limit bounds their number.
MEMBER_OVERHEAD = 4096

_BLOCK = 1 << 16
_MOST_LINK_HOPS = 8
_MICROCODE_SECTIONS = (b".ucode\0\0", b".initrd\0")


@dataclass(frozen=True)
class Kind:
    name: str
    start: bytes  # a pattern
    format: str  # libarchive's names
    filter: str = "none"
    end: bytes = b""  # libarchive takes a cut between two members for the end.


_UNIFIED_KERNEL = Kind("unified kernel image", rb"MZ.{,4096}(%s|%s)" % _MICROCODE_SECTIONS, "")
_RPM = Kind("rpm package", rb"\xed\xab\xee\xdb", "raw", "rpm")
_RPM_PAYLOAD = Kind(_RPM.name, b"", "cpio")
_KINDS = (
    Kind("tar archive", rb".{257}ustar(\0| {2}\0)", "tar", end=rb"\0{1024}\Z"),
    Kind("zip archive", rb"PK(\x03\x04|\x05\x06)", "zip", end=rb"PK\x05\x06.{18}"),
    Kind("deb package", rb"!<arch>\ndebian", "ar"),
    Kind("lzo-compressed file", rb"\x89LZO", "raw", "lzop"),
    Kind("lzip-compressed file", rb"LZIP\x01", "raw", "lzip"),
    Kind("compress(1) file", rb"\x1f\x9d[\x89-\x90]", "raw", "compress"),
    _RPM,
    _UNIFIED_KERNEL,
)


@dataclass
class Member:
    path: str  # empty for the one stream of a compressed file
    data: bytearray
    link: str = ""  # the path that it leads to, from the archive's root


def kind_of(data: bytearray) -> Kind | None:
    return next((kind for kind in _KINDS if re.match(kind.start, data, re.DOTALL)), None)


def _path(name: str | bytes | None) -> str:
    text = name.decode(errors="replace") if isinstance(name, bytes) else name or "?"
    return posixpath.normpath(text).lstrip("/")


def _entries(kind: Kind, data: bytearray, room: int) -> Iterator[Member]:
    from libarchive import ArchiveError, ffi, read

    logging.getLogger("libarchive").setLevel(logging.ERROR)  # We report what matters.
    block = ctypes.create_string_buffer(_BLOCK)
    try:
        with read.new_archive_read(kind.format, kind.filter) as archive:
            if kind.format == "tar":  # Or all but the first of several joined would be lost.
                ffi.libarchive.archive_read_set_options(
                    ctypes.c_void_p(archive), b"read_concatenated_archives")
            ffi.read_open_memory(archive, library.address_of(data), len(data))
            for entry in read.ArchiveRead(archive):
                member = Member("" if kind.format == "raw" else _path(entry.pathname), bytearray())
                room -= MEMBER_OVERHEAD
                if (entry.size or 0) > room:
                    raise TooLarge
                # The binding's get_blocks() would take a wrong CRC, a mere warning, for a length.
                while (size := ffi.read_data(archive, block, _BLOCK)) > 0:
                    member.data += memoryview(block)[:size]
                    if (room := room - size) < 0:
                        raise TooLarge
                if size < 0:
                    raise ValueError(f"{member.path}: {ffi.error_string(archive).decode()}")
                if member.data == data:  # The raw format passes on what its filter declines.
                    raise ValueError("its header is damaged")
                if entry.issym or entry.islnk:
                    member.link = _link(member.path, entry)
                if not entry.isdir:
                    yield member
    except ArchiveError as error:
        raise ValueError(error.msg or "it is cut short") from error


def _link(path: str, entry: Any) -> str:
    folder = posixpath.dirname(path) if entry.issym else ""
    target = entry.linkpath
    return _path(posixpath.join(folder, target) if isinstance(target, str) else target)


def _sections(data: bytearray) -> Iterator[Member]:
    import pefile

    try:
        sections = pefile.PE(data=data, fast_load=True).sections
    except pefile.PEFormatError as error:
        raise ValueError(error.value) from error
    # pefile stops at the first section that lies outside the file.
    ends = [section.PointerToRawData + section.SizeOfRawData for section in sections]
    if not ends or max(ends) > len(data):
        raise ValueError("it is cut short")
    for section in sections:
        if section.Name in _MICROCODE_SECTIONS:
            start = section.PointerToRawData
            size = min(section.Misc_VirtualSize, section.SizeOfRawData)
            yield Member(section.Name.rstrip(b"\0").decode(), data[start:start + size])


def _resolve_links(members: list[Member]) -> None:
    """Gives each link its target's bytes. Those of a link that leads to no file stay empty."""
    by_path = {member.path: member for member in members}
    for member in members:
        # In cpio the last of a file's hard links has the bytes, and the first has none.
        if member.link in by_path and member.data:
            by_path[member.link].data = member.data
    for member in members:
        target = member
        for _ in range(_MOST_LINK_HOPS):
            target = by_path.get(target.link, target) if target.link else target
        if member.link:
            member.data = target.data


def members(name: str, kind: Kind, data: bytearray, room: int) -> list[Member]:
    """Files and links, in order. A link shares its target's `data`. Raises TooLarge or Failure."""
    try:
        if not re.search(kind.end, data[-2 * _BLOCK:], re.DOTALL):
            raise ValueError("it is cut short")
        if kind is _RPM:
            (payload,) = _entries(kind, data, room)
            kind, data = _RPM_PAYLOAD, unpack(name, payload.data, room)
        found = list(_sections(data) if kind is _UNIFIED_KERNEL else _entries(kind, data, room))
    except ImportError as error:
        package = "pefile" if kind is _UNIFIED_KERNEL else "libarchive-c"
        raise Failure(f"{name}: a {kind.name} needs the package python3-{package}") from error
    except ValueError as error:
        raise Failure(f"{name}: cannot open this {kind.name}: {error}") from error
    _resolve_links(found)
    return found
