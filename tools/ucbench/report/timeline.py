"""Draws runs side by side: a row for each CPU, coloured by phase."""

from typing import Any

from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ucbench import units
from ucbench.measurements import GOOD_OUTCOMES, PHASES, Cpu, Run
from ucbench.terminal import printable

# Idle phases are pale, so that work stands out.
_COLOURS = ("#56b4e9", "#d9dce1", "#e69f00", "#d55e00", "#0072b2", "#bfe3d6")
_MOST_ROW_LABELS = 16
_MOST_SEPARATE_ROWS = 32  # Gaps between thinner rows would only shimmer.
_MAGNIFY_BELOW = 1 / 8
_THINNEST_LOAD = 1 / 500


def draw(runs: list[Run], figure: Figure) -> None:
    cpus = [run.cpus() for run in runs]
    most = max(cpus, key=len)
    longest = max(map(_length, cpus))
    figure.set_figheight(min(7.0, max(3.6, 2.6 + len(most) * 0.03)))
    # One time scale for all, since the difference in length is the point.
    panels = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]
    for axes, run, rows in zip(panels, runs, cpus):
        unit = run.key.machine.unit
        axes.set_xlabel(f"time from the order to stop ({_bars(axes, rows, longest, unit)})")
        result = units.show(run.time, unit)
        if run.outcome not in GOOD_OUTCOMES:
            result = f"failed ({run.outcome})"
        axes.set_title(printable(f"{run.key.strategy}: {result}")[:60], weight="bold", size=10)
        if _length(rows) < longest * _MAGNIFY_BELOW:
            inset = axes.inset_axes([0.25, 0.22, 0.7, 0.74])
            inset.set_xlabel(f"the same, magnified ({_bars(inset, rows, _length(rows), unit)})")
            inset.set_yticks([])
    labelled = range(0, len(most), -(-len(most) // _MOST_ROW_LABELS))
    panels[0].set_yticks(labelled, [str(most[row].apic) for row in labelled])
    panels[0].set_ylabel("CPU (APIC ID)")
    keys = [Patch(color=colour, label=name) for name, colour in zip(PHASES, _COLOURS)]
    panels[-1].legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _length(cpus: list[Cpu]) -> float:
    return max(sum(cpu.phases) for cpu in cpus)


def _bars(axes: Any, cpus: list[Cpu], extent: float, unit: str) -> str:
    """Returns the unit of the time axis."""
    size, name = units.scale(extent) if unit == "us" else (1.0, unit)
    half = 0.4 if len(cpus) <= _MOST_SEPARATE_ROWS else 0.5
    for index, (phase, colour) in enumerate(zip(PHASES, _COLOURS)):
        shapes = []
        for row, cpu in enumerate(cpus):
            if time := cpu.phases[index]:
                left = sum(cpu.phases[:index]) / size
                right = left + max(time, extent * _THINNEST_LOAD * (phase == "load")) / size
                top, bottom = row - half, row + half
                shapes.append([(left, top), (right, top), (right, bottom), (left, bottom)])
        axes.add_collection(PolyCollection(
            shapes, color=colour, linewidth=0, antialiased=False, zorder=1 + (phase == "load")
        ))
    axes.set(xlim=(0, extent / size * 1.01), ylim=(len(cpus) - 0.5, -0.5))
    return name
