"""Writes a command's results: whole or not at all, and over nothing but an earlier result.

Each file is written under a temporary name beside its destination. Only when all of them are
complete are they renamed into place. `earlier` is a pattern for the start of a file that may be
replaced: what this command writes itself.
"""

import os
import re
import shutil
import signal
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ucbench.errors import Failure, UsageError, writing

Inputs = Iterable[str | os.PathLike[str]]

NOTHING, ANYTHING = rb"(?!)", rb""

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/[^/]+)/fd/\d+")
# An empty log is the record of a boot that never returned.
_LOG_SUFFIXES = (".log", ".partial", ".interrupted")
_START_SIZE = 1 << 16
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


def destination(text: str) -> Path | None:
    """An argparse type, where - is standard output. It fails before the logs have been read."""
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"{text} does not name a file in a folder that exists")
    return None if text == "-" else path


def write(
    path: Path | None, content: str | bytes, earlier: bytes = NOTHING, inputs: Inputs = ()
) -> None:
    """Writes one file, or standard output if `path` is None."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if path:
        write_files({path: data}, earlier, inputs)
    else:
        with writing("standard output"):
            sys.stdout.buffer.write(data)
            sys.stdout.flush()


def write_files(
    files: Mapping[Path, bytes | None], earlier: bytes = NOTHING, inputs: Inputs = ()
) -> None:
    """Writes all the files or none, and makes their folders. None removes a file."""
    check(files, earlier, inputs)
    with ExitStack() as undo:
        renames = []
        for path, data in files.items():
            with writing(path):
                if data is not None and _is_stream(path):
                    with path.open("ab") as stream:
                        stream.write(data)
                elif data is not None:
                    target = Path(os.path.realpath(path))
                    renames.append((path, _write_temporary(target, data, undo), target))
        with _signals_held():
            for path, temporary, target in renames:
                with writing(path):
                    temporary.replace(target)
            for path in (path for path, data in files.items() if data is None):
                path.unlink(missing_ok=True)
            undo.pop_all()


def check(paths: Iterable[Path], earlier: bytes, inputs: Inputs = ()) -> None:
    """Raises UsageError for a path that must not be written. Call it early to save slow work."""
    sources = [source for source in inputs if os.path.isfile(source)]
    for path in paths:
        if path.is_dir():
            raise UsageError(f"{path} is a folder")
        if not path.is_file() or _is_stream(path):
            continue
        if any(map(path.samefile, sources)):
            raise UsageError(f"{path} is an input, and will not be overwritten")
        with path.open("rb") as file:
            start = file.read(_START_SIZE)
        is_blank = not start and path.resolve().suffix.lower() not in _LOG_SUFFIXES
        if not is_blank and not re.match(earlier, start, re.DOTALL):
            raise UsageError(f"{path} is not an earlier result of this command, and will not be "
                             "overwritten: remove it, or give another name")
        if not os.access(path, os.W_OK):
            raise Failure(f"cannot write {path}: it is read-only")


def _is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor cannot be replaced by a rename."""
    is_descriptor = _DESCRIPTOR.fullmatch(os.path.abspath(path))
    return bool(is_descriptor) or path.exists() and not path.is_file()


def _write_temporary(target: Path, data: bytes, undo: ExitStack) -> Path:
    """Each removal is registered first, since a signal may come between any two lines."""
    for folder in reversed(target.parents):
        if not folder.exists():
            undo.callback(_remove, folder)
            folder.mkdir()
    temporary = target.with_name(f".ucodebench-{os.urandom(6).hex()}")
    undo.callback(_remove, temporary)
    with temporary.open("xb") as file:
        with suppress(OSError):  # There is no earlier file, or this is FAT, which has no modes.
            shutil.copymode(target, temporary)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    return temporary


def _remove(path: Path) -> None:
    with suppress(OSError):
        (os.rmdir if path.is_dir() else os.unlink)(path)


@contextmanager
def _signals_held() -> Iterator[None]:
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
