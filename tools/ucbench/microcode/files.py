"""Reads the files and folders that the user names."""

import contextlib
import mmap
import os
from collections.abc import Iterable, Iterator

from ucbench import library, walk
from ucbench.errors import Failure
from ucbench.microcode.catalog import Catalog, Finding

Paths = Iterable[str | os.PathLike[str]]

_PIPE_STEP = 1 << 20
# Mapping a large file is several times faster than reading it, but holds a file descriptor.
_SMALLEST_MAPPED = 64 << 10
_MOST_MAPPED = 200


class _OverLimit(Failure):
    def __init__(self, name: str) -> None:
        limit = library.size_limit() >> 20
        super().__init__(f"{name} takes the input, unpacked, over the limit of {limit} MiB")


def _contents(path: str, room: int, may_map: bool) -> library.Buffer:
    with open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        if size > room:
            raise _OverLimit(path)
        if may_map and size >= _SMALLEST_MAPPED:
            with contextlib.suppress(OSError):  # not every file system can
                return mmap.mmap(file.fileno(), size, access=mmap.ACCESS_COPY)
        data = bytearray(size)
        del data[file.readinto(data) or 0:]
        # A pipe states no size.
        while (not size or len(data) < size) and (more := file.read(_PIPE_STEP)):
            data += more
            if len(data) > room:
                raise _OverLimit(path)
        return data


def _unpacked(path: str, data: library.Buffer, room: int) -> library.Buffer:
    if library.find_compression(data, 0)[0] is None:
        return data
    from ucbench.microcode import unpack

    try:
        return unpack.unpack(path, data, room)
    except unpack.TooLarge:
        raise _OverLimit(path) from None


def _read_all(paths: Paths, findings: list[Finding]) -> Iterator[tuple[str, library.Buffer]]:
    mapped = 0
    room = library.size_limit()
    for file in walk.files(paths):
        found = file.path
        if file.error:
            findings.append(Finding("error", "unreadable", f"{found}: {file.error}"))
            continue
        if not file.regular and not file.named:
            message = f"{found}: not a regular file, passed over"
            findings.append(Finding("note", "not-microcode", message))
            continue
        try:
            data = _unpacked(found, _contents(found, room, mapped < _MOST_MAPPED), room)
        except _OverLimit as failure:
            findings.append(Finding("error", "size-limit", str(failure)))
            return
        except Failure as failure:
            findings.append(Finding("error", "compressed", str(failure)))
        except OSError as error:
            findings.append(Finding("error", "unreadable", f"{found}: {error.strerror}"))
        else:
            room -= len(data)
            mapped += isinstance(data, mmap.mmap)
            yield found, data


def read_catalog(paths: Paths) -> Catalog:
    """The closed catalog of files and folders. Whatever went wrong is in its `errors`."""
    catalog = Catalog()
    for name, data in _read_all(paths, catalog.findings):
        catalog.add(name, data)
    catalog.close()
    return catalog


def read_modules(paths: Paths) -> tuple[list[tuple[str, bytes]], Catalog]:
    """The name and unpacked bytes of each file that holds an update, as the kernel takes them.

    Raises Failure if any file is bad or none holds an update. Notes and warnings are left in the
    catalog's `findings`.
    """
    catalog = Catalog()
    modules = []
    for name, data in _read_all(paths, catalog.findings):
        original, earlier = bytes(data), len(catalog.updates)
        catalog.add(name, data)
        if len(catalog.updates) > earlier:
            modules.append((name, original))
    if not catalog.close():
        raise Failure("; ".join(error.message for error in catalog.errors))
    return modules, catalog
