"""Draws runs side by side, with a row for each CPU, coloured by phase."""

import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from ucbench import units
from ucbench.log.boot import GOOD_OUTCOMES
from ucbench.render import words
from ucbench.results.runs import PHASES, Cpu, Group, Run
from ucbench.results.source import grouped
from ucbench.results.study import Study
from ucbench.terminal import printable

# Idle phases are pale, so that work stands out.
_COLOURS = ("#56b4e9", "#d9dce1", "#e69f00", "#d55e00", "#0072b2", "#bfe3d6")
_WAKE_COLOUR = "#e8cfe0"
_MOST_ROW_LABELS = 16
_MOST_SEPARATE_ROWS = 32  # Gaps between thinner rows would only shimmer.
_MAGNIFY_BELOW = 1 / 8
_THINNEST_LOAD = 1 / 500
_MOST_PANELS = 4


def _comparable_runs(groups: Iterable[Group]) -> list[list[Run]]:
    drawable = (run for group in groups
                if (run := group.typical) and any(any(cpu.phases) for cpu in run.cpus()))
    sets: list[list[Run]] = []
    for runs in grouped(drawable, lambda run: run.key.load).values():
        if len(runs) == 1 and sets and len(sets[-1]) == 1 and runs[0].key.follows(sets[-1][0].key):
            sets[-1] += runs
        else:
            sets.append(runs)
    return sets


def drawings(study: Study) -> Iterator[tuple[str, bool, Callable[[Any], None]]]:
    for runs in _comparable_runs(study.groups):
        key, jumps = runs[0].key, (words.revisions(run.key.before, run.key.target) for run in runs)
        title = f"{words.machine(key.machine)}: {key.kind} {', then '.join(dict.fromkeys(jumps))}"
        longest = max(_length(run.cpus()) for run in runs)
        for panels in _panels(runs):
            yield title, bool(key.machine.virtual), partial(_draw, panels, longest)


def _panels(runs: list[Run]) -> list[list[Run]]:
    """Divides the runs among pictures, keeping the states of a mode in one."""
    pictures: list[list[Run]] = [[]]
    for _, same_mode in groupby(runs, lambda run: replace(run.key, state="")):
        states = list(same_mode)
        if pictures[-1] and len(pictures[-1]) + len(states) > _MOST_PANELS:
            pictures.append([])
        pictures[-1] += states
    return pictures


def _draw(runs: list[Run], longest: float, figure: Any) -> None:
    """`longest` extends the time axis, to match the other pictures of the same update."""
    cpus = [run.cpus() for run in runs]
    most = max(cpus, key=len)
    lengths = list(map(_length, cpus))
    magnified = max((time for time in lengths if time < longest * _MAGNIFY_BELOW), default=0)
    figure.set_figheight(min(7.0, max(3.6, 2.6 + len(most) * 0.03)))
    # One time scale for all, since the difference in length is the point.
    panels = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]
    for axes, run, rows in zip(panels, runs, cpus):
        unit = run.key.machine.unit
        axes.set_xlabel(f"time from the order to stop ({_bars(axes, rows, longest, unit)})")
        result = units.show(run.time, unit)
        if run.outcome not in GOOD_OUTCOMES:
            result = f"failed ({run.outcome})"
        title = printable(f"{words.strategy(run.key)}: {result}")
        axes.set_title(textwrap.fill(title, 96 // len(runs), max_lines=4), weight="bold", size=10)
        if _length(rows) <= magnified:
            inset = axes.inset_axes([0.25, 0.22, 0.7, 0.74])
            inset.set_xlabel(f"the same, magnified ({_bars(inset, rows, magnified, unit)})")
            inset.set_yticks([])
    labelled = range(0, len(most), -(-len(most) // _MOST_ROW_LABELS))
    panels[0].set_yticks(labelled, [str(most[row].apic) for row in labelled])
    panels[0].set_ylabel("CPU (APIC ID)")
    keys = [Patch(color=colour, label=name) for name, colour in zip(PHASES, _COLOURS)]
    if any(run.wake for run in runs):
        keys.insert(0, Patch(color=_WAKE_COLOUR, label="wake"))
    panels[-1].legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _length(cpus: list[Cpu]) -> float:
    return max(cpu.wake + sum(cpu.phases) for cpu in cpus)


def _bars(axes: Any, cpus: list[Cpu], extent: float, unit: str) -> str:
    """Returns the unit of the time axis."""
    size, name = units.scale(extent) if unit == "us" else (1.0, unit)
    half = 0.4 if len(cpus) <= _MOST_SEPARATE_ROWS else 0.5
    for index, (phase, colour) in enumerate(zip(PHASES, _COLOURS)):
        thinnest, layer = (extent * _THINNEST_LOAD, 2) if phase == "load" else (0, 1)
        shapes = []
        for row, cpu in enumerate(cpus):
            if time := cpu.phases[index]:
                left = (cpu.wake + sum(cpu.phases[:index])) / size
                right = left + max(time, thinnest) / size
                top, bottom = row - half, row + half
                shapes.append([(left, top), (right, top), (right, bottom), (left, bottom)])
        axes.add_collection(
            PolyCollection(shapes, color=colour, linewidth=0, antialiased=False, zorder=layer))
    if any(wakes := [cpu.wake / size for cpu in cpus]):
        axes.barh(range(len(cpus)), wakes, 2 * half, color=_WAKE_COLOUR, antialiased=False)
    axes.set(xlim=(0, extent / size * 1.01), ylim=(len(cpus) - 0.5, -0.5))
    return name
