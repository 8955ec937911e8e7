"""The kernel's `key=value` options, as the host passes them on."""

import re
import textwrap
from argparse import ArgumentTypeError

from ucbench import library, terminal

Options = dict[str, str]


def split(text: str) -> Options:
    """The last of a repeated option wins, but console=tty0 does not replace a serial console."""
    options: Options = {}
    for key, _, value in (word.partition("=") for word in text.split()):
        if not (key == "console" and key in options and re.fullmatch(r"tty\d+", value)):
            options[key] = value
    return options


def checked(text: str) -> Options:
    """An argparse type. The kernel's own parser judges, so that a slip costs no reboot."""
    if problems := library.option_problems(" ".join(text.split())):
        raise ArgumentTypeError("\n".join(map(terminal.printable, problems)))
    return split(text)


def modes(text: str) -> list[str]:
    """An argparse type."""
    return [checked(f"mode={mode}")["mode"] for mode in re.split(r"[\s,]+", text.strip())]


def describe() -> str:
    """A list for --help and the manual page, from the kernel's own table."""
    return "\n".join(
        textwrap.fill(f"  {name + '=':<11}{meaning}: {values}", 73, subsequent_indent=" " * 13)
        for name, meaning, values in library.list_options()
    )


def has_load_step(options: Options) -> bool:
    return "load" in options.get("steps", "load").strip('"').split(",")


def join(options: Options) -> str:
    return " ".join(f"{key}={value}" for key, value in options.items())
