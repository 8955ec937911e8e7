"""Bytes in chunks, and their decompression.

libarchive cannot do this part: it checks no gzip CRC, which is all that guards an AMD patch, and it
drops or refuses whatever follows a stream.
"""

import bz2
import importlib
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from ucbench.errors import Failure

CHUNK = 1 << 18
_LZ4_LEGACY_BLOCK = 8 << 20
_LZ4_LEGACY_LARGEST_PACKED = _LZ4_LEGACY_BLOCK + _LZ4_LEGACY_BLOCK // 255 + 16


class Unreadable(Failure):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name}: {reason}")
        self.name, self.reason = name, reason


class TooLarge(Unreadable):
    def __init__(self, name: str, limit: int) -> None:
        super().__init__(name, f"it takes the input, unpacked, over the limit of {limit >> 20} MiB")


class Stream:
    """The bytes of the file `name`. They can be read once."""

    def __init__(self, name: str, chunks: Iterable[bytes]) -> None:
        self.name, self.position = name, 0
        self._chunks, self._ahead = filter(None, chunks), memoryview(b"")

    def peek(self, size: int) -> bytes:
        """Shorter than `size` only at the end."""
        parts: list[bytes | memoryview] = [self._ahead]
        missing = size - len(self._ahead)
        while missing > 0 and (chunk := next(self._chunks, b"")):
            parts.append(chunk)
            missing -= len(chunk)
        if parts[1:]:
            self._ahead = memoryview(b"".join(filter(None, parts)))
        return bytes(self._ahead[:size])

    def skip(self, size: int) -> None:
        """Passes bytes that `peek` has shown."""
        self._ahead, self.position = self._ahead[size:], self.position + size

    def read(self, size: int) -> bytes:
        data = self.peek(size)
        self.skip(len(data))
        return data

    def __iter__(self) -> Iterator[bytes]:
        return iter(lambda: self.read(CHUNK), b"")

    def whole(self, limit: int) -> bytearray:
        data = bytearray()
        for chunk in self:
            if len(data) + len(chunk) > limit:
                raise TooLarge(self.name, limit)
            data += chunk
        return data


class _Compression(NamedTuple):
    name: str
    start: bytes  # A pattern. It is strict, since other firmware may start with anything.
    decoder: Callable[[], Any] | None
    # The input to give it at a time. Those that cannot be told when to stop get so little that
    # even a bomb makes no more than 32 MiB of it.
    step: int = 65536


_COMPRESSIONS = (
    _Compression("gzip", rb"\x1f\x8b\x08", lambda: zlib.decompressobj(16 + zlib.MAX_WBITS), 16384),
    _Compression("xz", rb"\xfd7zXZ\0", lzma.LZMADecompressor),
    _Compression("lzma", rb"\x5d\0\0(?!\0\0)..(\xff{8}|(?!\0{4})....\0{4})\0",
                 lzma.LZMADecompressor),
    _Compression("bzip2", rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.BZ2Decompressor),
    # pzstd starts with a skippable frame.
    _Compression("zstd", rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18",
                 lambda: importlib.import_module("zstandard").ZstdDecompressor().decompressobj(),
                 1024),
    _Compression("lz4", rb"\x04\x22\x4d\x18",
                 lambda: importlib.import_module("lz4.frame").LZ4FrameDecompressor()),
    _Compression("lz4", rb"\x02\x21\x4c\x18", None),  # The legacy frame, which initrds use.
)


def compression_of(stream: Stream) -> _Compression | None:
    start = stream.peek(16)
    return next((kind for kind in _COMPRESSIONS if re.match(kind.start, start, re.DOTALL)), None)


def _frame(stream: Stream, decoder: Any, step: int) -> Iterator[bytes]:
    while not decoder.eof:
        if not (chunk := stream.peek(step)):
            raise EOFError("it is cut short")
        if hasattr(decoder, "needs_input"):
            yield decoder.decompress(chunk, CHUNK)
            while not decoder.eof and not decoder.needs_input:
                yield decoder.decompress(b"", CHUNK)
        else:
            yield decoder.decompress(chunk)
        stream.skip(len(chunk) - len(decoder.unused_data or b""))


def _legacy_lz4_frame(stream: Stream) -> Iterator[bytes]:
    """It has no end mark: it lasts as long as what follows can be a block's size."""
    import lz4.block

    stream.skip(4)
    while 0 < (size := int.from_bytes(stream.peek(4), "little")) <= _LZ4_LEGACY_LARGEST_PACKED:
        if len(block := stream.read(4 + size)[4:]) < size:
            raise EOFError("it is cut short")
        yield lz4.block.decompress(block, uncompressed_size=_LZ4_LEGACY_BLOCK)


def decompressed(stream: Stream) -> Iterator[bytes]:
    """The contents of the compressed frames that it starts with, and then the rest as it is."""
    while kind := compression_of(stream):
        start = stream.position
        try:
            yield from (_frame(stream, kind.decoder(), kind.step) if kind.decoder
                        else _legacy_lz4_frame(stream))
        except ImportError as error:
            raise Unreadable(stream.name, f"it needs the package python3-{error.name}") from error
        except (Unreadable, MemoryError):
            raise
        except Exception as error:  # The five libraries' errors have no nearer common base.
            reason = f"offset {start}: damaged {kind.name} data: {error}"
            raise Unreadable(stream.name, reason) from error
        while zeros := len(ahead := stream.peek(4096)) - len(ahead.lstrip(b"\0")):
            stream.skip(zeros)  # They are padding, and no part of the contents.
    yield from stream
