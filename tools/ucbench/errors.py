"""Failures that the user sees as one line and an exit code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Failure(Exception):
    """The work could not be done."""

    exit_code = 1


class UsageError(Failure):
    """The command was called wrongly."""

    exit_code = 2


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Names `path` in a failed write. A closed pipe passes, since it needs no message."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from error
