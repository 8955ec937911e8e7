"""Reads the files, folders and downloads that the user names. Only microcode stays in memory."""

import os
import re
from collections.abc import Iterable

from ucbench import library
from ucbench.errors import Failure
from ucbench.files import opener, streams, walk
from ucbench.files.streams import Stream, TooLarge, Unreadable
from ucbench.microcode.catalog import Catalog, Finding, Update

Paths = Iterable[str | os.PathLike[str]]

_MOST_NAMED, _MOST_NOTES = 5, 20
_MOST_LAYERS = 4
_CPU_NAME = re.compile(r"[0-9a-f]{2}-[0-9a-f]{2}-[0-9a-f]{2}")
_MICROCODE_NAME = re.compile(rf"(?i)(ucode|microcode)/[^/]*$|(microcode|genuineintel|authenticamd"
                             rf"|{_CPU_NAME.pattern})[^/]*$")


def _names(file: walk.File) -> list[str]:
    """A file is read once, and again for each link that names it for another Intel CPU."""
    by_base = {os.path.basename(name): name for name in reversed(file.names)}
    del by_base[os.path.basename(file.path)]
    return [file.path, *sorted(name for base, name in by_base.items() if _CPU_NAME.match(base))]


def _is_stray_link(name: str) -> bool:
    """/lib/firmware has links into packages that are not installed. One to a folder is no stray."""
    is_dangling = os.path.islink(name) and not os.path.exists(name)
    return is_dangling and bool(os.path.splitext(name)[1]) and not _MICROCODE_NAME.search(name)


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

    def __init__(self) -> None:
        self.catalog, self._room = Catalog(), library.size_limit()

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
        if found.error and not found.named and _is_stray_link(name):
            return self._report("warning", "link", f"{name}: {found.error}")
        if found.error:
            return self._report("error", "unreadable", f"{name}: {found.error}")
        if not found.regular and not found.named:
            return self._report("note", "not-microcode", f"{name}: not a regular file, passed over")
        updates, findings = len(self.catalog.updates), len(self.catalog.findings)
        archive = "archive"  # An empty one gives no file.
        for file in opener.contents(name):
            archive = file.archive
            self._add(file)
        if archive:
            self.sum_up_notes(f"{name}:", findings)
            for update in self.catalog.updates[updates:]:
                update.download = name
            if len(self.catalog.updates) == updates:
                self._report("error" if found.named else "warning", "no-update",
                             f"{name}: no microcode update was found in this {archive}")

    def sum_up_notes(self, within: str, first: int, fewest: int = 1) -> None:
        """One note for all of a download's or a folder's other files, which may be thousands."""
        findings = self.catalog.findings
        others = [one.message.removeprefix(within).rpartition(": ")[0]
                  for one in findings[first:] if one.code == "not-microcode"]
        if len(others) >= fewest:
            findings[first:] = [one for one in findings[first:] if one.code != "not-microcode"]
            more = f" and {len(others) - _MOST_NAMED} more" if others[_MOST_NAMED:] else ""
            self._report("note", "not-microcode",
                         f"{within} passed over {', '.join(others[:_MOST_NAMED])}{more}".lstrip())

    def _add(self, file: opener.File) -> None:
        if file.hidden:
            self._report("note", "not-microcode", f"{file.name}: hidden")
        elif file.dangling:
            self._report("warning", "link", f"{file.name}: a link to {file.link}, which is no file "
                                            "in the archive, is not followed")
        elif not file.link or _CPU_NAME.match(file.base):
            linked = (one.as_file() for one in self.catalog.updates if one.file == file.link)
            data = bytearray().join(linked) if file.link else _unpacked(file.stream, self._room)
            if (data or not file.link) and self.catalog.add(file.name, data):
                self._room -= len(data)


def read_catalog(paths: Paths) -> Catalog:
    """The closed catalog of files and folders. Whatever went wrong is in its `errors`."""
    reader = _Reader()
    reader.read(paths)
    reader.sum_up_notes("", 0, fewest=_MOST_NOTES)
    reader.catalog.close()
    return reader.catalog


def as_modules(updates: Iterable[Update]) -> list[tuple[str, bytes]]:
    """The name and the updates of each file. Nothing else goes: an initrd may hold secrets."""
    modules: dict[tuple[str, str], list[bytes]] = {}
    for update in updates:
        modules.setdefault((update.file, update.member), []).append(update.as_file())
    return [(member or file, b"".join(parts)) for (file, member), parts in modules.items()]


def read_modules(paths: Paths) -> tuple[list[tuple[str, bytes]], Catalog]:
    """Raises Failure if a file is bad or none holds an update. Warnings stay in the catalog."""
    if (catalog := read_catalog(paths)).errors:
        raise Failure("; ".join(error.message for error in catalog.errors))
    return as_modules(catalog.updates), catalog
