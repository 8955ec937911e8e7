"""Prints the manual page: a template, with each command's own help filled in."""

import os
import sys
from pathlib import Path

from ucbench import cli, kernel_options, paths


def _roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return "\n".join(r"\&" + line for line in escaped.replace("`", r"\(ga").splitlines())


os.environ["COLUMNS"] = "73"
parsers = cli.build_parsers(cli.COMMANDS)
commands = "\n".join(
    f".SS {name}\n.nf\n{_roff(parsers[name].format_help())}\n.fi" for name in cli.COMMANDS
)
template = Path(sys.argv[1]).read_text().replace("@OPTIONS@", _roff(kernel_options.describe()))
print(template.replace("@VERSION@", paths.version()).replace("@COMMANDS@", commands), end="")
