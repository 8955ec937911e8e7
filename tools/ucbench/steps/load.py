"""The `load` step: how long each run froze the machine, by mode, state and phase."""

import statistics
import textwrap
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any

from ucbench import units
from ucbench.report import cells
from ucbench.report.cells import SPREAD, Row
from ucbench.report.document import Table
from ucbench.steps.runs import (
    CPU_COLUMNS, FREEZES, GOOD_OUTCOMES, PHASES, STATE_COLUMNS, STATES, Cpu, Group, Key, Run,
)
from ucbench.steps.step import (
    UNKNOWN, Fields, Machine, Picture, Section, Source, Status, Step, listed, number,
    optional_number,
)
from ucbench.terminal import printable

Groups = Mapping[Key, Group]

# Settings that change what is measured. A label names those that are not at these defaults.
_SETTINGS = {"flush": "off", "cache": "clean", "nmi": "off", "stage": "off"}
_DEFAULT_WIDTH = {"serial": "1", "package": "1"}


# Records


@dataclass
class _Parts:
    """What a run's `update`, `cpu` and `phase` records say."""

    before: set[str] = field(default_factory=set)
    targets: set[str] = field(default_factory=set)
    phases: list[Fields] = field(default_factory=list)
    cpus: "array[int]" = field(default_factory=lambda: array("Q"))
    longest: dict[str, int] = field(default_factory=dict)  # By name in STATE_COLUMNS.
    threads: dict[str, int] = field(default_factory=dict)  # By outcome.

    def add(self, record_type: str, fields: Fields, keep_cpus: bool) -> None:
        if record_type == "phase":
            self.phases.append(fields)
        elif record_type == "update" and "revision" in fields:
            self.targets.add(fields["revision"])
        elif record_type == "cpu":
            if "before" in fields:
                self.before.add(fields["before"])
            outcome = fields.get("outcome", UNKNOWN)
            self.threads[outcome] = self.threads.get(outcome, 0) + 1
            # This shows the target even if its `update` record was lost.
            if outcome in ("updated", "reloaded") and "after" in fields:
                self.targets.add(fields["after"])
            for name in STATE_COLUMNS:
                if name in fields:
                    self.longest[name] = max(self.longest.get(name, 0), number(fields, "cpu", name))
            if keep_cpus:
                self.cpus.extend(number(fields, "cpu", name) for name in CPU_COLUMNS)
                self.cpus.extend(int(fields.get(name, 0)) for name in STATE_COLUMNS)


def key_of(machine: Machine, result: Fields, before: str = UNKNOWN, target: str = UNKNOWN) -> Key:
    """`target` is what was to be loaded, so that a failed load counts against its group."""
    mode, width = result.get("mode", UNKNOWN), result.get("width", "")
    changed = [name for name, usual in _SETTINGS.items() if result.get(name, usual) != usual]
    # With no other records of the run, as in a digest, the boot CPU's revisions stand for all.
    before = result.get("before", UNKNOWN) if before == UNKNOWN else before
    target = result.get("target", UNKNOWN) if target == UNKNOWN else target
    return Key(
        machine, before, target,
        kind=result.get("kind", UNKNOWN),
        settings=" ".join(f"{name}={result[name]}" for name in changed),
        mode=mode,
        width="" if width == _DEFAULT_WIDTH.get(mode, "0") else width,
        state=result.get("state", "spin"),
    )


def _parse(source: Source) -> list[Run]:
    parts: dict[str | None, _Parts] = defaultdict(_Parts)
    for record in source.boot.each("update", "cpu", "phase"):
        fields = record.fields
        parts[fields.get("run")].add(record.type, fields, source.keep_cpus)
    runs, tick = [], source.tick
    for result in source.boot.all("result"):
        own = parts[run_number := result.get("run", UNKNOWN)]
        key = key_of(source.machine, result, listed(own.before), listed(own.targets))
        run = Run(key, result.get("outcome", UNKNOWN), tick=tick)
        run.number, run.threads = run_number, own.threads
        run.time = number(result, "result", "ticks") * tick or None
        run.floor = (optional_number(result, "result", "floor") or 0) * tick or None
        run.wake, run.stolen = (
            own.longest[name] * tick if name in own.longest else None for name in STATE_COLUMNS
        )
        run.mhz, run.sleep = optional_number(result, "result", "mhz"), result.get("sleep")
        run.verified = result["verified"] == "yes" if "verified" in result else None
        for phase in own.phases:
            name = phase.get("name", UNKNOWN)
            run.longest[name] = number(phase, "phase", "max") * tick
            run.spans[name] = number(phase, "phase", "ticks") * tick
        if source.keep_cpus:
            run.packed_cpus = own.cpus
        runs.append(run)
    return runs


def _pool(groups: dict[Key, Group], runs: list[Run], status: Status) -> None:
    # If the boot failed and no run did, every run counts as failed.
    all_failed = not status.ended or (
        status.failed and all(run.outcome in GOOD_OUTCOMES for run in runs)
    )
    by_key = defaultdict(list)
    for run in runs:
        by_key[run.key].append(run)
    for key, alike in by_key.items():
        group = groups.setdefault(key, Group())
        failed = [
            run for run in alike
            if all_failed or status.failed and run.outcome not in GOOD_OUTCOMES
        ]
        group.boots += 1
        group.failures += bool(failed)
        group.damaged += status.damaged
        checks = {group.verified, *(run.verified for run in alike)} - {None}
        group.verified = all(checks) if checks else None
        if not status.trusted or key.kind not in (*FREEZES, "empty"):
            continue
        if failed and not group.failed_example:
            group.failed_example = failed[0]
        timed = [run for run in alike if run.time and run.outcome in GOOD_OUTCOMES]
        if timed and not all_failed:
            group.timed.append(timed)


# Tables

_LABELS = ["revisions", "kind", "mode"]


def ordered(groups: Groups) -> list[tuple[Key, Group]]:
    """Serial is first, since the others are compared with it. A mode's states are neighbours."""
    def order(key: Key) -> tuple[object, ...]:
        mode = key.mode != "serial", key.mode, len(key.width), key.width
        return key.load, key.settings, mode, [key.state != state for state in STATES], key.state

    return [(key, groups[key]) for key in sorted(groups, key=order)]


def freezes(groups: Groups) -> list[tuple[Key, Group]]:
    return [(key, group) for key, group in ordered(groups) if key.kind in FREEZES and group.timed]


def identify(key: Key) -> Row:
    return {
        **key.machine.columns,
        "before": key.before,
        "target": key.target,
        "kind": key.kind,
        "mode": key.mode,
        "settings": key.strategy.removeprefix(key.mode).strip(),
    }


def revisions_label(row: Row) -> str:
    return str(row["before"]) + (f" -> {row['target']}" if row["target"] != UNKNOWN else "")


def strategy_label(row: Row) -> str:
    return f"{row['mode']} {row['settings']}".strip()


def mode_label(row: Row) -> str:
    """For tables in which the state has a column."""
    return strategy_label(row).removesuffix(f" state={row['state']}")


def run_labels(row: Row) -> list[str]:
    return [revisions_label(row), row["kind"], strategy_label(row)]


def _group_rows(groups: Groups) -> Iterator[Row]:
    for key, group in ordered(groups):
        yield {
            **identify(key),
            "boots": group.boots,
            "failures": group.failures,
            "damaged": group.damaged,
            "runs": len(group.runs),
            **cells.summarise(group.times),
            "state": key.state,
        }


def _group_table(rows: list[Row]) -> Table:
    counts = ["boots", "failures", "damaged", "runs"]
    body = [run_labels(row) + cells.words(row, counts) + cells.times(row, SPREAD) for row in rows]
    title = "Time from the order to stop until the last CPU is released"
    return Table(title, 3, _LABELS + counts + SPREAD, body)


def _state_rows(groups: Groups) -> Iterator[Row]:
    for key, group in ordered(groups):
        medians = {name: group.median_of(name) for name in ("floor", "wake", "stolen", "mhz")}
        if key.state != "spin" or any(medians.values()):
            yield {
                **identify(key),
                "state": key.state,
                "sleep": ",".join(sorted({run.sleep for run in group.runs if run.sleep})) or None,
                "median": group.median_of("time"),
                **medians,
                "verified": group.verified,
            }


def _state_table(rows: list[Row]) -> Table:
    times = ["median", "floor", "wake", "stolen"]
    body = []
    for row in rows:
        body.append([
            revisions_label(row), row["kind"], mode_label(row),
            row["state"] + (f" ({row['sleep']})" if row["sleep"] else ""),
            *cells.times(row, times), cells.shown(row["mhz"], ".0f"),
            cells.yes_or_no(row["verified"]),
        ])
    header = [*_LABELS, "state", *times, "MHz", "verified"]
    title = "By what the CPUs were doing when the order came"
    return cells.without_empty_columns(Table(title, 4, header, cells.without_repeats(body, 3)))


def _speedup_rows(groups: Groups) -> Iterator[Row]:
    medians = {key: statistics.median(group.times) for key, group in freezes(groups)}
    serial = defaultdict(list)
    for key in medians:
        if key.is_plain_serial:
            serial[key.machine, key.settings, key.state].append(key)
    for key, median in medians.items():
        alike = [] if key.is_plain_serial else serial[key.machine, key.settings, key.state]
        same = [other for other in alike if other.load == key.load]
        for other in same or [o for o in alike if o.follows(key) or key.follows(o)]:
            yield {
                **identify(key),
                "median": median,
                "serial": medians[other],
                "serial_revisions": other.revisions,
                "speedup": medians[other] / median,
                "state": key.state,
            }


def _speedup_table(rows: list[Row]) -> Table:
    body = []
    for row in rows:
        labels, (median, serial) = run_labels(row), cells.times(row, ["median", "serial"])
        if row["serial_revisions"] != labels[0]:
            serial += f" (for {row['serial_revisions']})"
        body.append([*labels, median, serial, f"{row['speedup']:.2f}x"])
    return Table("Against serial", 3, _LABELS + ["median", "serial", "speed-up"], body)


def _phase_rows(groups: Groups) -> Iterator[Row]:
    for key, group in ordered(groups):
        for phase in PHASES:
            if runs := [run for run in group.runs if phase in run.longest]:
                yield {
                    **identify(key),
                    "phase": phase,
                    **cells.summarise([run.longest[phase] for run in runs]),
                    "span": statistics.median(run.spans[phase] for run in runs),
                    "state": key.state,
                }


def _phase_table(rows: list[Row]) -> Table:
    times = [*SPREAD, "span"]
    body = [run_labels(row) + [row["phase"]] + cells.times(row, times) for row in rows]
    title = "Phases: the longest that any CPU spent in each; span is first in to last out"
    return Table(title, 4, _LABELS + ["phase"] + times, cells.without_repeats(body, 3))


# The timeline: runs side by side, with a row for each CPU, coloured by phase

# Idle phases are pale, so that work stands out.
_COLOURS = ("#56b4e9", "#d9dce1", "#e69f00", "#d55e00", "#0072b2", "#bfe3d6")
_WAKE_COLOUR = "#e8cfe0"
_MOST_ROW_LABELS = 16
_MOST_SEPARATE_ROWS = 32  # Gaps between thinner rows would only shimmer.
_MAGNIFY_BELOW = 1 / 8
_THINNEST_LOAD = 1 / 500
_MOST_PANELS = 4


def _comparable_runs(groups: Groups) -> list[list[Run]]:
    alike: dict[tuple[object, ...], list[Run]] = {}
    for key, group in ordered(groups):
        if (run := group.typical) and any(any(cpu.phases) for cpu in run.cpus()):
            alike.setdefault(key.load, []).append(run)
    sets: list[list[Run]] = []
    for runs in alike.values():
        if len(runs) == 1 and sets and len(sets[-1]) == 1 and runs[0].key.follows(sets[-1][0].key):
            sets[-1] += runs
        else:
            sets.append(runs)
    return sets


def _pictures(groups: Groups) -> Iterator[Picture]:
    for runs in _comparable_runs(groups):
        key = runs[0].key
        revisions = ", then ".join(dict.fromkeys(run.key.revisions for run in runs))
        title = f"{key.machine}: {key.kind} {revisions}"
        longest = max(_length(run.cpus()) for run in runs)
        for panels in _panels(runs):
            drawing = partial(draw, panels, longest=longest)
            yield Picture("timeline", title, bool(key.machine.virtual), drawing)


def _panels(runs: list[Run]) -> list[list[Run]]:
    """Divides the runs among pictures, keeping the states of a mode in one."""
    pictures: list[list[Run]] = [[]]
    for _, same_mode in groupby(runs, lambda run: run.key._replace(state="")):
        states = list(same_mode)
        if pictures[-1] and len(pictures[-1]) + len(states) > _MOST_PANELS:
            pictures.append([])
        pictures[-1] += states
    return pictures


def draw(runs: list[Run], figure: Any, longest: float = 0) -> None:
    """`longest` extends the time axis, to match the other pictures of the same update."""
    from matplotlib.patches import Patch

    cpus = [run.cpus() for run in runs]
    most = max(cpus, key=len)
    lengths = list(map(_length, cpus))
    longest = max(longest, *lengths)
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
        title = printable(f"{run.key.strategy}: {result}")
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
    from matplotlib.collections import PolyCollection

    size, name = units.scale(extent) if unit == "us" else (1.0, unit)
    half = 0.4 if len(cpus) <= _MOST_SEPARATE_ROWS else 0.5
    for index, (phase, colour) in enumerate(zip(PHASES, _COLOURS)):
        shapes = []
        for row, cpu in enumerate(cpus):
            if time := cpu.phases[index]:
                left = (cpu.wake + sum(cpu.phases[:index])) / size
                right = left + max(time, extent * _THINNEST_LOAD * (phase == "load")) / size
                top, bottom = row - half, row + half
                shapes.append([(left, top), (right, top), (right, bottom), (left, bottom)])
        axes.add_collection(PolyCollection(
            shapes, color=colour, linewidth=0, antialiased=False, zorder=1 + (phase == "load")
        ))
    if any(wakes := [cpu.wake / size for cpu in cpus]):
        axes.barh(range(len(cpus)), wakes, 2 * half, color=_WAKE_COLOUR, antialiased=False)
    axes.set(xlim=(0, extent / size * 1.01), ylim=(len(cpus) - 0.5, -0.5))
    return name


STEP = Step("load", _parse, {
    "groups": Section(_group_rows, _group_table),
    "states": Section(_state_rows, _state_table),
    "speedups": Section(_speedup_rows, _speedup_table),
    "phases": Section(_phase_rows, _phase_table),
}, {"timeline": _pictures}, _pool)
