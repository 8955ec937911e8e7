"""Reads the files and folders that the user names."""

import os
import re
from collections.abc import Iterable, Iterator

from ucbench import library, walk
from ucbench.errors import Failure
from ucbench.microcode import unpack
from ucbench.microcode.catalog import Catalog, Finding

Paths = Iterable[str | os.PathLike[str]]

_READ_SIZE = 1 << 20
_CPU_NAME = re.compile(r"[0-9a-f]{2}-[0-9a-f]{2}-[0-9a-f]{2}")


def _contents(path: str, room: int) -> bytearray:
    data = bytearray()
    with open(path, "rb") as file:
        # A pipe states no size, so the limit is checked while reading too.
        if os.fstat(file.fileno()).st_size > room:
            raise unpack.TooLarge
        while more := file.read(_READ_SIZE):
            data += more
            if len(data) > room:
                raise unpack.TooLarge
    return data


def _names(file: walk.File) -> list[str]:
    """A file is read once, and again for each link that names it for another Intel CPU."""
    by_base = {os.path.basename(name): name for name in reversed(file.names)}
    del by_base[os.path.basename(file.path)]
    return [file.path, *sorted(name for base, name in by_base.items() if _CPU_NAME.match(base))]


def _read_all(paths: Paths, findings: list[Finding]) -> Iterator[tuple[str, bytearray]]:
    room = limit = library.size_limit()
    for file, found in ((file, name) for file in walk.files(paths) for name in _names(file)):
        if file.error:
            findings.append(Finding("error", "unreadable", f"{found}: {file.error}"))
            continue
        if not file.regular and not file.named:
            message = f"{found}: not a regular file, passed over"
            findings.append(Finding("note", "not-microcode", message))
            continue
        try:
            data = unpack.unpack(found, _contents(found, room), room)
        except unpack.TooLarge:
            message = f"{found} takes the input, unpacked, over the limit of {limit >> 20} MiB"
            findings.append(Finding("error", "size-limit", message))
            return
        except MemoryError:
            findings.append(Finding("error", "out-of-memory", f"{found}: out of memory"))
            return
        except Failure as failure:
            findings.append(Finding("error", "compressed", str(failure)))
        except OSError as error:
            findings.append(Finding("error", "unreadable", f"{found}: {error.strerror}"))
        else:
            room -= len(data)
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
