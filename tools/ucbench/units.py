"""Quantities as people type and read them. The parsers serve as argparse types."""

import re
from argparse import ArgumentTypeError
from decimal import Decimal

_NUMBER = r"\s*(\d{1,12}(?:\.\d*)?|\.\d+)\s*"
_SECONDS = {
    "ns": "1e-9", "us": "1e-6", "\N{MICRO SIGN}s": "1e-6", "\N{GREEK SMALL LETTER MU}s": "1e-6",
    "ms": "1e-3", "s": "1", "m": "60", "min": "60", "h": "3600",
}


def duration(text: str) -> float:
    """Seconds, from text with a unit."""
    match = re.fullmatch(_NUMBER + r"(\S+)\s*", text)
    if not match or match[2] not in _SECONDS or not float(match[1]):
        raise ArgumentTypeError(f"{text!r} is not a time above zero, such as 500us, 100ms or 10m")
    return float(Decimal(match[1]) * Decimal(_SECONDS[match[2]]))


def time_limit(text: str) -> float:
    """As `duration`, but a bare number is seconds."""
    return duration(text + "s" if re.fullmatch(_NUMBER, text) else text)


def percentage(text: str) -> float:
    """A fraction. The sign is required, since 0.1 could mean either."""
    if match := re.fullmatch(_NUMBER + "%", text):
        return float(match[1]) / 100
    raise ArgumentTypeError(f"{text!r} is not a percentage, such as 10%")


def positive(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def scale(microseconds: float) -> tuple[float, str]:
    """The unit that suits a time, and its size in microseconds."""
    for size, name in ((1e6, "s"), (1e3, "ms"), (1.0, "us")):
        if microseconds >= size:
            return size, name
    return 1e-3, "ns"


def show(value: float | None, unit: str = "us") -> str:
    """A time in `unit`, which is "us" or "ticks", to about four digits."""
    if value is None:
        return "-"
    if unit == "ticks":
        return f"{value:.0f} ticks"
    if not value:
        return "0"
    value = float(f"{value:.4g}")  # Rounding may carry into the next digit or unit.
    size, name = scale(abs(value))
    decimals = 1 if name == "ns" else 3 - (abs(value) >= 10 * size) - (abs(value) >= 100 * size)
    return f"{value / size:.{decimals}f} {name}"
