"""One page that needs nothing else: no script, no link, and its pictures inside."""

import base64
from pathlib import Path

from ucbench import paths
from ucbench.render.report import Report
from ucbench.terminal import printable

SUFFIX, IS_WHOLE, DRAWS = ".html", True, True
MARK = rb"<!DOCTYPE html>.{,400}<title>ucodebench report</title>"


def render(report: Report) -> str:
    import jinja2  # These take a second, which the other formats need not pay.

    from ucbench.render import plots

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True,
                                     keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "plain": printable,
        "kind": lambda block: type(block).__name__,
        "svg": lambda picture: base64.b64encode(plots.render(picture, "svg")).decode(),
    }
    template = environment.from_string(Path(__file__).with_name("page.html").read_text())
    return template.render(report=report, pictures=list(plots.collect(report.study)),
                           version=paths.version())
