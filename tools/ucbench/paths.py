"""Finds the built files, in a checkout or in an installation."""

from pathlib import Path

from ucbench.errors import Failure

_HOME = Path(__file__).resolve().parent.parent


def built_file(name: str) -> Path:
    """An installation keeps built files beside the package; a checkout, in build/."""
    for folder in (_HOME, _HOME.parent / "build"):
        if (folder / name).is_file():
            return folder / name
    raise Failure(f"{name} is not built: run make")
