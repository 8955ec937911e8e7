"""Reads the files, folders and downloads that the user names. Only microcode stays in memory."""

import os
import re
from collections.abc import Iterable

from ucbench import library
from ucbench.errors import Failure
from ucbench.files import opener, streams, walk
from ucbench.files.streams import Stream, TooLarge, Unreadable
from ucbench.microcode.catalog import Catalog, Finding

Paths = Iterable[str | os.PathLike[str]]

_MOST_NAMED = 5
_MOST_LAYERS = 4
_CPU_NAME = re.compile(r"[0-9a-f]{2}-[0-9a-f]{2}-[0-9a-f]{2}")


def _names(file: walk.File) -> list[str]:
    """A file is read once, and again for each link that names it for another Intel CPU."""
    by_base = {os.path.basename(name): name for name in reversed(file.names)}
    del by_base[os.path.basename(file.path)]
    return [file.path, *sorted(name for base, name in by_base.items() if _CPU_NAME.match(base))]


def _unpacked(stream: Stream, room: int) -> bytearray:
    """An initrd has compressed archives after its plain ones. What is left, the catalog names."""
    data, offset = stream.whole(room), 0
    for _ in range(_MOST_LAYERS):
        kind, offset = library.find_compression(data, offset)
        rest = Stream(stream.name, [bytes(data[offset:])] if kind else [])
        if not streams.compression_of(rest):
            break
        rest.position = offset
        del data[offset:]
        data += bytes(-offset % 4)  # A cpio archive must be aligned.
        data += Stream(stream.name, streams.decompressed(rest)).whole(room - offset)
    return data


class _Reader:
    """Fills a catalog. A download counts as the folder that it would unpack to."""

    def __init__(self, keep_modules: bool) -> None:
        self.catalog = Catalog()
        self.modules: list[tuple[str, bytes]] = []
        self._keep_modules, self._room = keep_modules, library.size_limit()
        self._linkable: dict[str, bytes] = {}  # In this download, by name.

    def read(self, paths: Paths) -> None:
        for file, name in ((file, name) for file in walk.files(paths) for name in _names(file)):
            try:
                self._read_file(file, name)
            except TooLarge:
                self._report("error", "size-limit", f"{name} takes the input over the limit of "
                             f"{library.size_limit() >> 20} MiB for microcode, or of "
                             f"{opener.LARGEST_UNPACKED >> 30} GiB for a download, unpacked")
                return
            except MemoryError:
                self._report("error", "out-of-memory", f"{name}: out of memory")
                return
            except Unreadable as error:
                is_disk = isinstance(error.__cause__, OSError) and error.__cause__.errno
                self._report("error", "unreadable" if is_disk else "compressed", str(error))

    def _report(self, severity: str, code: str, message: str) -> None:
        self.catalog.findings.append(Finding(severity, code, message))

    def _read_file(self, found: walk.File, name: str) -> None:
        if found.error:
            return self._report("error", "unreadable", f"{name}: {found.error}")
        if not found.regular and not found.named:
            return self._report("note", "not-microcode", f"{name}: not a regular file, passed over")
        updates, findings = len(self.catalog.updates), len(self.catalog.findings)
        archive = "archive"  # An empty one gives no file.
        for file in opener.contents(name):
            archive = file.archive
            self._add(file)
        self._linkable.clear()
        if archive:
            self._sum_up_notes(name, findings)
            for update in self.catalog.updates[updates:]:
                update.download = name
            if len(self.catalog.updates) == updates:
                self._report("error" if found.named else "warning", "no-update",
                             f"{name}: no microcode update was found in this {archive}")

    def _sum_up_notes(self, name: str, first: int) -> None:
        """One note for all of a download's other files, which may be thousands."""
        findings = self.catalog.findings
        others = [one.message.removeprefix(f"{name}:").rpartition(": ")[0]
                  for one in findings[first:] if one.code == "not-microcode"]
        findings[first:] = [one for one in findings[first:] if one.code != "not-microcode"]
        if others:
            more = f" and {len(others) - _MOST_NAMED} more" if others[_MOST_NAMED:] else ""
            self._report("note", "not-microcode",
                         f"{name}: passed over {', '.join(others[:_MOST_NAMED])}{more}")

    def _add(self, file: opener.File) -> None:
        if file.hidden:
            self._report("note", "not-microcode", f"{file.name}: hidden")
        elif file.dangling:
            self._report("warning", "link", f"{file.name}: a link to {file.link}, which is no file "
                                            "in the archive, is not followed")
        elif not file.link:
            self._catalogue(file, _unpacked(file.stream, self._room))
        elif _CPU_NAME.match(file.base) and file.link in self._linkable:
            self._catalogue(file, bytearray(self._linkable[file.link]))

    def _catalogue(self, file: opener.File, data: bytearray) -> None:
        # Text is decoded in place, so a copy must be taken first.
        is_linkable = bool(file.archive and _CPU_NAME.match(file.base))
        original = bytes(data) if self._keep_modules or is_linkable else b""
        if self.catalog.add(file.name, data):
            self._room -= len(data)
            self._linkable[file.name] = original or bytes(data) if file.archive else b""
            self.modules += [(file.name, original)] * self._keep_modules


def read_catalog(paths: Paths) -> Catalog:
    """The closed catalog of files and folders. Whatever went wrong is in its `errors`."""
    reader = _Reader(keep_modules=False)
    reader.read(paths)
    reader.catalog.close()
    return reader.catalog


def read_modules(paths: Paths) -> tuple[list[tuple[str, bytes]], Catalog]:
    """The name and unpacked bytes of each file that holds an update, as the kernel takes them.

    Raises Failure if any file is bad or none holds an update. Notes and warnings are left in the
    catalog's `findings`.
    """
    reader = _Reader(keep_modules=True)
    reader.read(paths)
    if not reader.catalog.close():
        raise Failure("; ".join(error.message for error in reader.catalog.errors))
    return reader.modules, reader.catalog
