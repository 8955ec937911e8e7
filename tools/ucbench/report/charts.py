"""Drawing that the steps' plots have in common."""

from typing import Any

from ucbench.report.cells import Row
from ucbench.terminal import printable

# Okabe and Ito's palette, which survives colour blindness.
_SERIES_COLOURS = ("#777777", "#e69f00", "#d55e00", "#cc79a7", "#0072b2", "#009e73")
_MARKERS = "os^vDx"


def label(text: str) -> str:
    return printable(text)[:60]


def stage_label(row: Row) -> str:
    return f"step {row['step']}, revision {row['revision']}".removesuffix(", revision -")


def grouped_points(axes: Any, series: list[list[Row]], category: str, value: str) -> None:
    """A line for each category, with a mark on it for each series."""
    names = list(dict.fromkeys(row[category] for rows in series for row in rows))
    for index, rows in enumerate(series):
        offset = 0.6 * ((index + 0.5) / len(series) - 0.5)
        axes.plot(
            [row[value] for row in rows],
            [names.index(row[category]) + offset for row in rows],
            linestyle="none", **series_style(index),
        )
    label_lines(axes, names)


def label_lines(axes: Any, names: list[str]) -> None:
    axes.figure.set_figheight(max(axes.figure.get_figheight(), 1.2 + 0.2 * len(names)))
    axes.set_yticks(range(len(names)), [label(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    for line in range(0, len(names), 2):
        axes.axhspan(line - 0.5, line + 0.5, color="#f5f6f8", zorder=0)
    axes.grid(axis="x", color="#e6e9ef")


def series_style(index: int) -> Row:
    index %= len(_MARKERS)
    return {"color": _SERIES_COLOURS[index], "marker": _MARKERS[index], "markersize": 5}
