"""Reads the files, folders and downloads that the user names."""

import os
import re
from collections.abc import Iterable

from ucbench import library, walk
from ucbench.errors import Failure
from ucbench.microcode import archives, unpack
from ucbench.microcode.catalog import Catalog, Finding

Paths = Iterable[str | os.PathLike[str]]

_READ_SIZE = 1 << 20
_DEEPEST = 4  # archives within archives; a zip of debs has three
_MOST_NAMED = 5
_HIDDEN_FOLDER = re.compile(r"(^|/)\.(?!\./)[^/]+/")
_CPU_NAME = re.compile(r"[0-9a-f]{2}-[0-9a-f]{2}-[0-9a-f]{2}")


def contents(path: str, room: int) -> bytearray:
    """Raises TooLarge for a file of more than `room` bytes."""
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


class _Reader:
    """Fills a catalog. A download counts as the folder that it would unpack to."""

    def __init__(self, keep_modules: bool) -> None:
        self.catalog = Catalog()
        self.modules: list[tuple[str, bytes]] = []
        self._keep_modules = keep_modules
        # Archives and their members pass through memory too, so each have a limit of their own.
        self._room = dict.fromkeys(("files", "archives", "members"), library.size_limit())

    def read(self, paths: Paths) -> None:
        for file, name in ((file, name) for file in walk.files(paths) for name in _names(file)):
            try:
                self._read_file(file, name)
            except unpack.TooLarge:
                self._report("error", "size-limit", f"{name} takes the input, unpacked, over the "
                             f"limit of {library.size_limit() >> 20} MiB")
                return
            except MemoryError:
                self._report("error", "out-of-memory", f"{name}: out of memory")
                return
            except Failure as failure:
                self._report("error", "compressed", str(failure))
            except OSError as error:
                self._report("error", "unreadable", f"{name}: {error.strerror}")

    def _report(self, severity: str, code: str, message: str) -> None:
        self.catalog.findings.append(Finding(severity, code, message))

    def _spend(self, what: str, size: int) -> None:
        self._room[what] -= size
        if self._room[what] < 0:
            raise unpack.TooLarge

    def _read_file(self, file: walk.File, name: str) -> None:
        if file.error:
            self._report("error", "unreadable", f"{name}: {file.error}")
        elif not file.regular and not file.named:
            self._report("note", "not-microcode", f"{name}: not a regular file, passed over")
        else:
            updates, findings = len(self.catalog.updates), len(self.catalog.findings)
            if kind := self._add(name, contents(name, self._room["files"]), 0):
                self._sum_up_notes(name, findings)
                for update in self.catalog.updates[updates:]:
                    update.download = name
                if len(self.catalog.updates) == updates:
                    self._report("error" if file.named else "warning", "no-update",
                                 f"{name}: no microcode update was found in this {kind.name}")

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

    def _add(self, name: str, data: bytearray, depth: int) -> archives.Kind | None:
        """Takes `data` over. Returns the kind of archive, if it is one."""
        data = unpack.unpack(name, data, self._room["files"])
        if kind := archives.kind_of(data):
            if depth == _DEEPEST:
                raise Failure(f"{name}: archives are nested more than {_DEEPEST} deep")
            self._spend("archives", len(data))
            members = archives.members(name, kind, data, self._room["members"])
            self._add_members(name, members, depth)
            return kind
        self._spend("files", len(data))
        original, earlier = bytes(data) if self._keep_modules else b"", len(self.catalog.updates)
        self.catalog.add(name, data)
        if len(self.catalog.updates) > earlier:
            self.modules.append((name, original))
        return None

    def _add_members(self, archive: str, members: list[archives.Member], depth: int) -> None:
        self._spend("members", sum(
            archives.MEMBER_OVERHEAD + (0 if member.link else len(member.data))
            for member in members
        ))
        for member in members:
            name = f"{archive}:{member.path}" if member.path else archive
            is_cpu_name = _CPU_NAME.match(os.path.basename(member.path))
            if member.link and not member.data:
                self._report("warning", "link", f"{name}: a link to {member.link}, which is no "
                             "file in the archive, is not followed")
            elif _HIDDEN_FOLDER.search(member.path):
                self._report("note", "not-microcode", f"{name}: hidden")
            elif is_cpu_name or not member.link:
                # A copy, since links share their bytes and text is decoded in place.
                self._add(name, bytearray(member.data), depth + 1)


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
