"""Replaces compressed streams, alone or between the archives of an initrd, by their contents.

libarchive cannot do this part: it checks no gzip CRC, which is all that guards an AMD patch, and it
drops or refuses whatever follows a stream.
"""

import bz2
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from ucbench import library
from ucbench.errors import Failure

_MOST_LAYERS = 4
_NOT_ZERO = re.compile(rb"[^\0]")
_LZ4_LEGACY_MAGIC = b"\x02\x21\x4c\x18"
_LZ4_LEGACY_BLOCK = 8 << 20
_LZ4_LEGACY_LARGEST_PACKED = _LZ4_LEGACY_BLOCK + _LZ4_LEGACY_BLOCK // 255 + 16


class TooLarge(Exception):
    """The contents do not fit in the room that is left."""


def _zstd() -> Any:
    import zstandard

    return zstandard.ZstdDecompressor().decompressobj()


def _lz4() -> Any:
    import lz4.frame

    return lz4.frame.LZ4FrameDecompressor()


# A decoder, and the input to give it at a time. Those that cannot be told when to stop get so
# little that even a bomb makes no more than 32 MiB of it.
_DECODERS: dict[str, tuple[Callable[[], Any], int]] = {
    "gzip": (lambda: zlib.decompressobj(16 + zlib.MAX_WBITS), 16384),
    "xz": (lzma.LZMADecompressor, 65536),
    "lzma": (lzma.LZMADecompressor, 65536),
    "bzip2": (bz2.BZ2Decompressor, 65536),
    "zstd": (_zstd, 1024),
    "lz4": (_lz4, 65536),
}


def _decode(decoder: Any, chunk: bytes) -> Iterator[bytes]:
    if not isinstance(decoder, (lzma.LZMADecompressor, bz2.BZ2Decompressor)):
        yield decoder.decompress(chunk)
        return
    yield decoder.decompress(chunk, 1 << 24)
    while not decoder.eof and not decoder.needs_input:
        yield decoder.decompress(b"", 1 << 24)


def _copy_stream(kind: str, data: bytearray, offset: int, write: Callable[[bytes], None]) -> int:
    """Returns the offset just past the stream."""
    make_decoder, step = _DECODERS[kind]
    decoder = make_decoder()
    while not decoder.eof:
        chunk = bytes(data[offset:offset + step])
        if not chunk:
            raise EOFError("it is cut short")
        offset += len(chunk)
        for part in _decode(decoder, chunk):
            write(part)
    return offset - len(decoder.unused_data or b"")


def _copy_legacy_lz4(data: bytearray, offset: int, write: Callable[[bytes], None]) -> int:
    """This frame has no end mark: it lasts as long as what follows can be a block's size."""
    import lz4.block

    offset += len(_LZ4_LEGACY_MAGIC)
    while 0 < (size := int.from_bytes(data[offset:offset + 4], "little")):
        if size > _LZ4_LEGACY_LARGEST_PACKED:
            break
        start, offset = offset + 4, offset + 4 + size
        if offset > len(data):
            raise EOFError("it is cut short")
        write(lz4.block.decompress(data[start:offset], uncompressed_size=_LZ4_LEGACY_BLOCK))
    return offset


def _unpack_layer(name: str, data: bytearray, room: int) -> bytearray:
    result = bytearray()

    def write(part: bytes | memoryview) -> None:
        if len(result) + len(part) > room:
            raise TooLarge
        result.extend(part)

    offset = 0
    while True:
        kind, start = library.find_compression(data, offset)
        if kind not in _DECODERS:
            kind, start = None, len(data)
        # Zeros alone are padding between streams, and no part of the contents.
        if _NOT_ZERO.search(data, offset, start):
            write(memoryview(data)[offset:start])
        if kind is None:
            return result
        try:
            if data[start:start + 4] == _LZ4_LEGACY_MAGIC:
                offset = _copy_legacy_lz4(data, start, write)
            else:
                offset = _copy_stream(kind, data, start, write)
        except ImportError as error:
            raise Failure(f"{name}: {kind} needs the package python3-{error.name}") from error
        except (TooLarge, MemoryError):
            raise
        except Exception as error:  # the five libraries' errors have no nearer common base
            raise Failure(f"{name}, offset {start}: damaged {kind} data: {error}") from error


def unpack(name: str, data: bytearray, room: int) -> bytearray:
    """What cannot be unpacked stays, for the catalog to name."""
    for _ in range(_MOST_LAYERS):
        if library.find_compression(data, 0)[0] not in _DECODERS:
            break
        data = _unpack_layer(name, data, room)
    return data
