"""Writes a command's result to standard output or to the file that the user named."""

import sys
from contextlib import suppress
from pathlib import Path

from ucbench import logs
from ucbench.errors import Failure, UsageError


def destination(text: str) -> Path | None:
    """An argparse type, where - is standard output. It fails before the logs have been read."""
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"{text} does not name a file in a folder that exists")
    return None if text == "-" else path


def write(path: Path | None, content: str | bytes) -> None:
    """Replaces an earlier result, but never a log: that took a reboot to get."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if path is None:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    elif _is_log(path):
        raise UsageError(f"{path} is a log, and will not be overwritten")
    else:
        path.write_bytes(data)


def _is_log(path: Path) -> bool:
    with suppress(Failure):
        return path.is_file() and any(boot.records for boot in logs.read(path))
    return False
