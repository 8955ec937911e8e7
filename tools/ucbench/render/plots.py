"""The table of plots, as SVG or PNG. Import this late: matplotlib takes a second."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, NullFormatter

from ucbench import units
from ucbench.render import rows, tables, timeline, words
from ucbench.render.rows import Row
from ucbench.results import excess
from ucbench.results.cores import Estimate
from ucbench.results.study import Study
from ucbench.terminal import printable

# Our own output, known by its maker and its width of ten inches.
MARK = rb'(<\?xml.{,300}<svg [^>]*width="720pt"|\x89PNG.{12}\0\0\x05\xdc).{,900}Matplotlib'

Drawing = tuple[str, bool, Callable[[Any], None]]  # A title, whether virtual, and what draws it.

_STYLE = {"font.size": 9, "text.parse_math": False, "text.usetex": False,
          "svg.hashsalt": "ucodebench", "axes.spines.top": False, "axes.spines.right": False,
          "axes.axisbelow": True}
# Okabe and Ito's palette, which survives colour blindness.
_SERIES = [{"color": colour, "marker": marker, "markersize": 5} for colour, marker in zip(
    ("#777777", "#e69f00", "#d55e00", "#cc79a7", "#0072b2", "#009e73"), "os^vDx")]
_VERDICT_COLOURS = {"slower": "#d55e00", "faster": "#0072b2", "same": "#333333"}
_GRID = "#e6e9ef"


@dataclass(frozen=True)
class Picture:
    kind: str
    title: str
    virtual: bool
    draw: Callable[[Any], None]  # On a matplotlib Figure.


def _label(text: str) -> str:
    return printable(text)[:60]


def _stage(row: Row) -> str:
    return f"step {row['step']}, revision {row['revision']}".removesuffix(", revision -")


def _label_lines(axes: Any, names: list[str]) -> None:
    axes.figure.set_figheight(max(axes.figure.get_figheight(), 1.2 + 0.2 * len(names)))
    axes.set_yticks(range(len(names)), [_label(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    for line in range(0, len(names), 2):
        axes.axhspan(line - 0.5, line + 0.5, color="#f5f6f8", zorder=0)
    axes.grid(axis="x", color=_GRID)


def _grouped_points(axes: Any, series: list[list[Row]], category: str, value: str) -> None:
    """A line for each category, with a mark on it for each series."""
    names = list(dict.fromkeys(row[category] for found in series for row in found))
    for index, found in enumerate(series):
        offset = 0.6 * ((index + 0.5) / len(series) - 0.5)
        axes.plot([row[value] for row in found],
                  [names.index(row[category]) + offset for row in found],
                  linestyle="none", **_SERIES[index % len(_SERIES)])
    _label_lines(axes, names)


def _draw_impact(found: list[Row], figure: Any) -> None:
    axes, ends = figure.subplots(), [0.8, 1.25]
    for line, row in enumerate(found):
        if not (ratio := row["ratio"]):
            axes.text(1, line, f" {row['verdict']}", va="center", style="italic")
            continue
        factor, colour = 1 + row["noise"], _VERDICT_COLOURS.get(row["verdict"], "#bbbbbb")
        axes.plot([ratio / factor, ratio * factor], [line, line], color=colour)
        axes.plot(ratio, line, "o", color=colour, markersize=5)
        ends += [ratio / 1.2, ratio * 1.2]
    axes.axvline(1, color="#999999", linewidth=0.8, zorder=1)
    axes.set(xscale="log", xlim=(min(ends), max(ends)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("{x:g}" if max(ends) < 30 * min(ends) else "")
    _label_lines(axes, [row["name"] for row in found])
    jump = _label(f"{found[0]['from_revision']} -> {found[0]['revision']}")
    axes.set_xlabel(f"{jump}: cycles after over before, with noise")


def _draw_costs(found: list[Row], figure: Any) -> None:
    axes, stages = figure.subplots(), rows.partition(found, "step", "revision")
    _grouped_points(axes, stages, "name", "median")
    # From a jump to a fill of megabytes is five orders of magnitude. A cost may also be 0.
    smallest = min((row["median"] for row in found if row["median"]), default=1)
    axes.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(smallest)))
    axes.set_xlim(left=0)
    axes.set_xlabel(f"median cost of one operation ({found[0]['unit']})")
    axes.legend([_label(_stage(stage[0])) for stage in stages], loc="upper left",
                bbox_to_anchor=(1, 1), frameon=False)


def _time_scale(found: list[Row], column: str) -> tuple[float, str]:
    longest = max(row[column] or 0 for row in found)
    return units.scale(longest) if found[0]["unit"] == "us" else (1.0, "ticks")


def _draw_scaling(found: list[Row], estimate: Estimate | None, figure: Any) -> None:
    axes, (size, unit) = figure.subplots(), _time_scale(found, "slowest")
    for index, pool in enumerate(rows.partition(found, "mode", "settings"), 1):
        style, at_once = _SERIES[index % len(_SERIES)], [row["at_once"] for row in pool]
        name = _label(tables.cell(pool[0], "mode"))
        axes.plot(at_once, [row["load"] / size for row in pool], **style, label=f"{name}: median")
        axes.plot(at_once, [row["slowest"] / size for row in pool], ":", **style, fillstyle="none",
                  label=f"{name}: slowest")
    if estimate and estimate.parallel:
        serial, parallel = (units.show(time, found[0]["unit"])
                            for time in (estimate.serial, estimate.parallel))
        axes.set_title(f"Estimated freezes: serial {serial}, parallel {parallel}", loc="left")
    axes.set_xscale("log", base=2)
    axes.set(xlabel="cores that load at once", ylabel=f"one core's load ({unit})")
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    axes.set_xticks(ticks := sorted({row["at_once"] for row in found}), map(str, ticks))
    axes.grid(color=_GRID)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _scaling(study: Study) -> Iterator[Drawing]:
    """Serial and parallel alone are two points, which the timeline shows better."""
    for subject in study.subjects:
        found = list(rows.scaling(replace(study, groups=list(subject.groups))))
        fewest = 2 if any(row["mode"] == "ramp" for row in found) else 3
        if len({row["at_once"] for row in found}) >= fewest:
            yield (f"{found[0]['machine']}: {words.jump(subject)}", found[0]["virtual"],
                   partial(_draw_scaling, found, excess.estimate(subject.groups)))


def _draw_history(found: list[Row], figure: Any) -> None:
    axes, (size, unit) = figure.subplots(), _time_scale(found, "freeze")
    harms = [row["lost"] or row["slower"] or row["gone"] or not row["freeze"] for row in found]
    bars = axes.barh(range(len(found)), [(row["freeze"] or 0) / size for row in found], 0.6,
                     color=["#d55e00" if harm else "#0072b2" for harm in harms])
    notes = ([row["outcome"], *(f"{name}: {text}" for name in ("lost", "slowed", "gained")
                                if (text := tables.cell(row, name)) != "-")] for row in found)
    axes.bar_label(bars, [textwrap.fill(printable("; ".join(note)), 70, max_lines=2)
                          for note in notes], padding=6)
    _label_lines(axes, [row["revision"] for row in found])
    axes.set(xlabel=f"freeze ({unit})", xlim=(0, 2.2 * axes.get_xlim()[1]))


def _slowdown_axis(axis: Any, found: list[Row]) -> None:
    """For a logarithmic axis, which would otherwise be bare over a narrow range."""
    axis.set_label_text("slowdown against none")
    is_wide = any(row["slowdown"] > 5 for row in found)
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_wide else (1, 1.2, 1.5, 2, 3, 4, 5, 7)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
    axis.set_minor_formatter(NullFormatter())


def _draw_l1tf(found: list[Row], crossover: Row, figure: Any) -> None:
    """A digest may lack either panel's points, and an empty axis cannot be logarithmic."""
    sweep, workloads = figure.subplots(1, 2, width_ratios=[3, 2])
    policies = rows.partition(found, "policy")
    swept = [row for row in found if row["rate"]]
    for index, points in enumerate(policies):
        curve = sorted((row["rate"], row["slowdown"]) for row in points if row["rate"])
        sweep.plot([x for x, _ in curve], [y for _, y in curve], **_SERIES[index % len(_SERIES)])
    sweep.legend([_label(points[0]["policy"]) for points in policies], frameon=False)
    if swept:
        sweep.set(xscale="log", yscale="log", xlabel="VM exits per second of guest time")
        sweep.xaxis.set_major_formatter(EngFormatter(sep=""))
        sweep.grid(color=_GRID)
        _slowdown_axis(sweep.yaxis, swept)
    else:
        sweep.set_axis_off()
    sweep.set_title(textwrap.fill(rows.crossover_finding(crossover), 64), loc="left",
                    weight="bold", size=10)
    if (rate := crossover["crossover"]) and rate != "never":
        sweep.axvline(rate, color="#1c2330", linestyle="--", linewidth=1)
        sweep.annotate("crossover", (rate, 1), (4, -4), va="top", rotation=90,
                       xycoords=("data", "axes fraction"), textcoords="offset points")
    named = [[row for row in points if row["rate"] is None] for points in policies]
    if any(named):
        _grouped_points(workloads, named, "workload", "slowdown")
        workloads.set_xscale("log")
        _slowdown_axis(workloads.xaxis, [row for points in named for row in points])
    else:
        workloads.set_axis_off()


def _l1tf(study: Study) -> Iterator[Drawing]:
    both = [*rows.crossovers(study), *rows.slowdowns(study)]
    for crossover, *found in rows.partition(both, "machine", "unit", "step", "revision"):
        if found:
            yield (f"{crossover['machine']}: {_stage(crossover)}", crossover["virtual"],
                   partial(_draw_l1tf, found, crossover))


def _of_table(
    table: Callable[[Study], Iterator[Row]], draw: Callable[[list[Row], Any], None], *split: str
) -> Callable[[Study], Iterator[Drawing]]:
    """A picture for each machine type, and for each value of the columns in `split`."""
    return lambda study: ((found[0]["machine"], found[0]["virtual"], partial(draw, found))
                          for found in rows.partition(table(study), "machine", "unit", *split))


# By their names for --kind.
PLOTS: dict[str, Callable[[Study], Iterator[Drawing]]] = {
    "timeline": timeline.drawings,
    "scaling": _scaling,
    "history": _of_table(rows.history, _draw_history),
    "impact": _of_table(partial(rows.changes, "impact"), _draw_impact,
                        "from", "step", "from_revision", "revision"),
    "costs": _of_table(rows.costs, _draw_costs),
    "l1tf": _l1tf,
}


def collect(study: Study) -> Iterator[Picture]:
    return (Picture(kind, *drawing) for kind, find in PLOTS.items() for drawing in find(study))


def render(picture: Picture, file_format: str) -> bytes:
    output = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of glyphs that the font lacks, in a machine's name.
        figure = Figure(figsize=(10, 4.5), layout="constrained")
        title = textwrap.fill(printable(picture.title), 120, max_lines=3)
        if picture.virtual:
            title += f"\n{words.VIRTUAL_NOTICE}"
        figure.suptitle(title, fontsize=10)
        picture.draw(figure)
        figure.savefig(output, format=file_format, dpi=150, metadata={"Date": None})
    return output.getvalue()
