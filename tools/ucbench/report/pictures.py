"""Collects every step's plots, and renders them as SVG or PNG."""

import io
import textwrap
import warnings
from collections.abc import Iterator

import matplotlib
from matplotlib.figure import Figure

from ucbench.report.layout import VIRTUAL_NOTICE
from ucbench.steps import STEPS
from ucbench.steps.step import Picture
from ucbench.study import Study
from ucbench.terminal import printable

__all__ = ["Picture", "collect", "render"]

_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.hashsalt": "ucodebench",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_WIDTH = 10


def collect(study: Study) -> Iterator[Picture]:
    for step in STEPS:
        for pictures in step.plots.values():
            yield from pictures(*(study.pooled[name] for name in (step.name, *step.also_draws)))


def render(picture: Picture, file_format: str) -> bytes:
    output = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of glyphs that the font lacks, in a machine's name.
        figure = Figure(figsize=(_WIDTH, 4.5), layout="constrained")
        title = textwrap.fill(printable(picture.title), 120, max_lines=3)
        figure.suptitle(title + (f"\n{VIRTUAL_NOTICE}" if picture.virtual else ""), fontsize=10)
        picture.draw(figure)
        figure.savefig(output, format=file_format, dpi=150, metadata={"Date": None})
    return output.getvalue()
