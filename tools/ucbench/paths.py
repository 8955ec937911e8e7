"""Finds files: the user's, and the product's own, in a checkout or in an installation."""

import os
import shutil
from pathlib import Path

from ucbench.errors import Failure, UsageError

_HOME = Path(__file__).resolve().parent.parent


def existing(text: str) -> Path:
    """An argparse type for input, where - is standard input."""
    if text == "-":
        return Path("/dev/stdin")
    if not os.path.lexists(text):
        raise UsageError(f"{text}: no such file or folder")
    return Path(text)


def built_file(name: str) -> Path:
    """An installation keeps built files beside the package; a checkout, in build/."""
    for folder in (_HOME, _HOME.parent / "build"):
        if (folder / name).is_file():
            return folder / name
    raise Failure(f"{name} is not built: run make")


def source_file(path: str) -> Path:
    """A file at `path` in the checkout, which an installation keeps beside the package."""
    installed = _HOME / Path(path).name
    return installed if installed.is_file() else _HOME.parent / path


def version() -> str:
    return source_file("VERSION").read_text().strip()


def program(name: str, package: str) -> str:
    """The path of a program that we run, which Debian ships in `package`."""
    if found := shutil.which(name):
        return found
    raise Failure(f"{name} is not installed (Debian package {package})")
