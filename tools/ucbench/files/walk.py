"""Lists the files in the paths that the user names. Every command reads folders through this."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class File:
    names: list[str]  # Every path that led to it, in the order found.
    named: bool  # The user gave it, not just its folder.
    regular: bool = False
    error: str = ""  # Why it cannot be read. The caller must fail, and name it.

    @property
    def path(self) -> str:
        return self.names[0]


def files(paths: Iterable[str | os.PathLike[str]]) -> list[File]:
    """Each file once, however many links lead to it, in order of name within a folder.

    A dangling link or an unreadable folder is listed with its `error`. Hidden folders are left out
    unless named: a .git holds older releases.
    """
    found: dict[object, File] = {}
    folders = set()
    pending = [(os.fspath(path), True) for path in paths][::-1]
    while pending:
        path, named = pending.pop()
        try:
            status = os.stat(path)
            inode = status.st_dev, status.st_ino
            if not stat.S_ISDIR(status.st_mode):
                file = found.setdefault(inode, File([], named, stat.S_ISREG(status.st_mode)))
                file.names.append(path)
                file.named |= named
            elif inode not in folders and (named or not os.path.basename(path).startswith(".")):
                folders.add(inode)
                names = sorted(os.listdir(path), reverse=True)
                pending += [(os.path.join(path, name), False) for name in names]
        except OSError as error:
            link = f" (a link to {os.readlink(path)})" if os.path.islink(path) else ""
            found[path] = File([path], named, error=f"{error.strerror}{link}")
    return list(found.values())
