"""Lists the updates in microcode files."""

import argparse

from ucbench import paths
from ucbench.decide.verdict import exit_code
from ucbench.files import output
from ucbench.microcode.catalog import print_findings
from ucbench.microcode.files import read_catalog
from ucbench.render import microcode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=paths.existing, metavar="PATH",
                        help="a file, a download, an initrd or a folder")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(arguments: argparse.Namespace) -> int:
    catalog = read_catalog(arguments.paths)
    render = microcode.updates_as_json if arguments.format == "json" else microcode.updates_as_text
    output.write(None, render(catalog.updates))
    print_findings(catalog.findings)
    return exit_code(catalog.errors)
