"""Opens anything packed. Logs, microcode and hosts' dumps are all read through this, as streams.

    for file in opener.contents(path):
        for chunk in file.stream: ...

An archive counts as the folder that it would unpack to. Either loop may raise Unreadable.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ucbench.files import archives, streams
from ucbench.files.streams import Stream, TooLarge, Unreadable

# For each layer of packing in one file. linux-firmware unpacks to about a quarter of it.
LARGEST_UNPACKED = 4 << 30
# What each member counts for besides its bytes, so that the limit bounds their number.
_MEMBER_OVERHEAD = 16 << 10
_DEEPEST = 4  # Archives within archives; a zip of debs has three.
_MOST_LAYERS = 12
_READ_SIZE = 1 << 20
_HIDDEN_FOLDER = re.compile(r"(^|/)\.(?!\./)[^/]+/")


@dataclass(frozen=True)
class File:
    name: str  # As in release.tar.gz:intel-ucode/06-55-04.
    base: str  # The last part of that.
    stream: Stream  # Unpacked. It is valid until the next file.
    archive: str = ""  # The kind of the outermost one, if it is in any.
    hidden: bool = False  # It is in a hidden folder, which the walker would leave out.
    link: str = ""  # The name of the file that it leads to. Its own stream is empty.
    dangling: bool = False


def _from_disk(path: str) -> Iterator[bytes]:
    try:
        with open(path, "rb", buffering=0) as file:
            yield from iter(lambda: file.read(_READ_SIZE), b"")
    except OSError as error:
        raise Unreadable(path, error.strerror or str(error)) from error


def _failing(error: Unreadable) -> Iterator[bytes]:
    yield b""
    raise error


class _Opening:
    def __init__(self, path: str) -> None:
        self._path = path
        self._used: Counter[int] = Counter()  # By layer.

    def _spend(self, layer: int, size: int) -> None:
        self._used[layer] += size
        if self._used[layer] > LARGEST_UNPACKED:
            raise TooLarge(self._path, LARGEST_UNPACKED)

    def _counted(self, layer: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._spend(layer, len(chunk))
            yield chunk

    def files(self, file: File, layer: int, depth: int) -> Iterator[File]:
        name, stream = file.name, file.stream
        while streams.compression_of(stream):
            if (layer := layer + 1) > _MOST_LAYERS:
                raise Unreadable(name, f"it is packed more than {_MOST_LAYERS} times over")
            stream = Stream(name, self._counted(layer, streams.decompressed(stream)))
        if not (kind := archives.kind_of(stream)):
            yield replace(file, stream=stream)
            return
        if depth == _DEEPEST:
            raise Unreadable(name, f"archives are nested more than {_DEEPEST} deep")
        for member in archives.members(kind, stream):
            self._spend(layer + 1, _MEMBER_OVERHEAD)
            inner = Stream(f"{name}:{member.path}" if member.path else name,
                           self._counted(layer + 1, member.chunks))
            held = File(
                inner.name, posixpath.basename(member.path) or file.base, inner,
                file.archive or kind.name * bool(member.path),
                bool(_HIDDEN_FOLDER.search(member.path)),
                member.link and f"{name}:{member.link}", member.dangling,
            )
            is_opened = not held.hidden and not held.link
            try:
                yield from self.files(held, layer + 1, depth + 1) if is_opened else [held]
            except Unreadable as error:
                if not member.path or not error.name.startswith(inner.name):
                    raise
                # The damage is this member's own, so the caller may go on to the next.
                yield replace(held, stream=Stream(inner.name, _failing(error)))
            for _ in inner:  # What the caller left still counts, and may be damaged.
                pass


def contents(path: str) -> Iterator[File]:
    """The file itself, or those that it holds."""
    file = File(path, posixpath.basename(path), Stream(path, _from_disk(path)))
    return _Opening(path).files(file, layer=0, depth=0)
