"""Plots: each CPU's timeline, the cost of each control, and the slowdown of each L1TF remedy."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, NullFormatter

from ucbench.measurements import Run
from ucbench.report import figures, timeline
from ucbench.report.figures import Row
from ucbench.report.layout import VIRTUAL_NOTICE
from ucbench.study import Study
from ucbench.terminal import printable

# Okabe and Ito's palette, which survives colour blindness.
_SERIES_COLOURS = ("#777777", "#e69f00", "#d55e00", "#cc79a7", "#0072b2", "#009e73")
_MARKERS = "os^vDx"
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.hashsalt": "ucodebench",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_WIDTH = 10
_MOST_PANELS = 4


class Picture(NamedTuple):
    kind: str
    title: str
    virtual: bool
    draw: Callable[[Figure], None]


def _comparable_runs(study: Study) -> list[list[Run]]:
    alike: dict[tuple[object, ...], list[Run]] = {}
    for key, group in study.ordered_groups():
        if (run := group.typical) and any(any(cpu.phases) for cpu in run.cpus()):
            alike.setdefault(key.load, []).append(run)
    sets: list[list[Run]] = []
    for runs in alike.values():
        if len(runs) == 1 and sets and len(sets[-1]) == 1 and runs[0].key.follows(sets[-1][0].key):
            sets[-1] += runs
        else:
            sets.append(runs)
    return sets


def collect(study: Study) -> Iterator[Picture]:
    for runs in _comparable_runs(study):
        key = runs[0].key
        revisions = ", then ".join(dict.fromkeys(run.key.revisions for run in runs))
        title = f"{key.machine}: {key.kind} {revisions}"
        for start in range(0, len(runs), _MOST_PANELS):
            draw = partial(timeline.draw, runs[start:start + _MOST_PANELS])
            yield Picture("timeline", title, bool(key.machine.virtual), draw)
    for kind, drawer, names in (
        ("costs", _costs, ["machine", "unit"]),
        ("l1tf", _l1tf, ["machine", "step", "revision"]),
    ):
        for rows in _partition(list(figures.SECTIONS[kind](study)), names):
            title = rows[0]["machine"] + (f": {_stage(rows[0])}" if kind == "l1tf" else "")
            yield Picture(kind, title, rows[0]["virtual"], partial(drawer, rows))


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


def _label(text: str) -> str:
    return printable(text)[:60]


def _stage(row: Row) -> str:
    return f"step {row['step']}, revision {row['revision']}".removesuffix(", revision -")


def _partition(rows: list[Row], names: list[str]) -> list[list[Row]]:
    parts: dict[tuple[object, ...], list[Row]] = {}
    for row in rows:
        parts.setdefault(tuple(row[name] for name in names), []).append(row)
    return list(parts.values())


def _grouped_points(axes: Any, series: list[list[Row]], category: str, value: str) -> None:
    """A line for each category, with a mark on it for each series."""
    names = list(dict.fromkeys(row[category] for rows in series for row in rows))
    for index, rows in enumerate(series):
        offset = 0.6 * ((index + 0.5) / len(series) - 0.5)
        axes.plot(
            [row[value] for row in rows],
            [names.index(row[category]) + offset for row in rows],
            linestyle="none", **_series_style(index),
        )
    axes.set_yticks(range(len(names)), [_label(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    for line in range(0, len(names), 2):
        axes.axhspan(line - 0.5, line + 0.5, color="#f5f6f8", zorder=0)
    axes.grid(axis="x", color="#e6e9ef")


def _series_style(index: int) -> Row:
    index %= len(_MARKERS)
    return {"color": _SERIES_COLOURS[index], "marker": _MARKERS[index], "markersize": 5}


def _costs(rows: list[Row], figure: Figure) -> None:
    axes, stages = figure.subplots(), _partition(rows, ["step", "revision"])
    _grouped_points(axes, stages, "name", "median")
    axes.set_xlim(left=0)
    axes.set_xlabel(f"median cost of one operation ({rows[0]['unit']})")
    labels = [_label(_stage(stage[0])) for stage in stages]
    axes.legend(labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _slowdown_axis(axis: Any, rows: list[Row]) -> None:
    """For a logarithmic axis, which would otherwise be bare over a narrow range."""
    axis.set_label_text("slowdown against none")
    widest = max((row["slowdown"] for row in rows), default=1)
    steps = (1, 2, 5) if widest > 5 else (1, 1.2, 1.5, 2, 3, 4, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
    axis.set_minor_formatter(NullFormatter())


def _l1tf(rows: list[Row], figure: Figure) -> None:
    sweep_axes, workload_axes = figure.subplots(1, 2, width_ratios=[3, 2])
    policies = _partition(rows, ["policy"])
    for index, points in enumerate(policies):
        sweep = sorted((row["rate"], row["slowdown"]) for row in points if row["rate"])
        sweep_axes.plot([x for x, _ in sweep], [y for _, y in sweep], **_series_style(index))
    sweep_axes.set(xscale="log", yscale="log", xlabel="VM exits per second of guest time")
    sweep_axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    sweep_axes.grid(color="#e6e9ef")
    sweep_axes.legend([_label(points[0]["policy"]) for points in policies], frameon=False)
    _slowdown_axis(sweep_axes.yaxis, [row for row in rows if row["rate"]])
    named = [[row for row in points if row["rate"] is None] for points in policies]
    _grouped_points(workload_axes, named, "workload", "slowdown")
    workload_axes.set_xscale("log")
    _slowdown_axis(workload_axes.xaxis, [row for points in named for row in points])
