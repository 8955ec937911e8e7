"""Messages for the user. Colour and progress need a terminal; control codes are escaped."""

import os
import shutil
import sys
import time
from typing import TextIO

BOLD, RED, GREEN, YELLOW = "1", "1;31", "1;32", "33"


def printable(text: str) -> str:
    """Escapes control and formatting characters, so that a terminal does not act on them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _interactive(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    return _interactive(stream) and not os.environ.get("NO_COLOR")


def paint(text: str, colour: str, enabled: bool) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if enabled else text


def say(text: str) -> None:
    """Prints a status line on standard error, apart from the results."""
    print(printable(text), file=sys.stderr, flush=True)


def complain(message: str) -> None:
    prefix = paint("ucodebench:", RED, wants_colour(sys.stderr))
    print(prefix, "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def count(number: int | str, noun: str) -> str:
    return f"{number} {noun}{'' if str(number) == '1' else 's'}"


class Progress:
    """One status line that is redrawn in place, and erased at the end of the `with` block."""

    _INTERVAL = 0.2

    def __init__(self) -> None:
        self._enabled = _interactive(sys.stderr)
        self._started = self._drawn = time.monotonic()

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._drawn != self._started:
            self._draw("")

    def show(self, text: str) -> None:
        now = time.monotonic()
        if self._enabled and now - self._drawn >= self._INTERVAL:
            self._drawn = now
            minutes, seconds = divmod(int(now - self._started), 60)
            self._draw(f"[{minutes}:{seconds:02}] {printable(text)}")

    def _draw(self, text: str) -> None:
        width = shutil.get_terminal_size().columns - 1
        print(f"\r{text[:width]}\x1b[K", end="", file=sys.stderr, flush=True)
