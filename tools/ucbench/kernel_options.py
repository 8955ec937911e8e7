"""The kernel's `key=value` options, as the host passes them on. The kernel judges their meaning."""

import re
from argparse import ArgumentTypeError

Options = dict[str, str]


def split(text: str) -> Options:
    """The last of a repeated option wins."""
    return {key: value for key, _, value in (word.partition("=") for word in text.split())}


def checked(text: str) -> Options:
    """An argparse type."""
    for word in text.split():
        if not re.match(r"[a-z0-9_]+=", word):
            raise ArgumentTypeError(f"{word!r} is not a kernel option of the form key=value")
    return split(text)


def join(options: Options) -> str:
    return " ".join(f"{key}={value}" for key, value in options.items())
