"""The table of tables: each one's rows, and how they are laid out for people."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from operator import itemgetter

from ucbench import units
from ucbench.render import rows, words
from ucbench.render.document import Block, Heading, Paragraph, Table
from ucbench.render.rows import Row
from ucbench.results.excess import Excess
from ucbench.results.source import UNKNOWN, grouped, middle
from ucbench.results.study import Study

_PARTS = [part.name for part in fields(Excess)]
_TIMES = {"median", "spread", "worst", "floor", "wake", "stolen", "span", "min", "p99", "old",
          "new", "slowest", *_PARTS}
_NUMBERS = {"before": ".1f", "after": ".1f", "cycles": ".2f", "ratio": ".2f", "noise": ".1%",
            "mhz": ".0f", "change": "+.1%", "failure_bound": ".1%", "in_loads": ".2f",
            "mhz_min": ".0f"}


def _revisions(row: Row) -> str:
    if "from_revision" in row:
        return f"{row['from_revision']} -> {row['revision']}"
    return words.revisions(row["before"], row["target"])


def _serial(row: Row) -> str:
    time, other = units.show(row["serial"], row["unit"]), row["serial_revisions"]
    return time if other == _revisions(row) else f"{time} (for {other})"


def _slowed(row: Row) -> Iterator[str]:
    families: dict[str, str] = row["families"]
    for family, names in grouped(row["ratios"], lambda one: families.get(one, one)).items():
        worst = max(row["ratios"][name] for name in names)
        subject = f"{len(names)} {family} up to" if names[1:] else names[0]
        yield f"{subject} {worst:.2f}x"


# The columns that are not simply a row's value.
_DERIVED: dict[str, Callable[[Row], str]] = {
    "revisions": _revisions,
    "mode": lambda row: f"{row['mode']} {row['settings']}".strip(),
    "state": lambda row: f"{row['state']}" + (f" ({row['sleep']})" if row.get("sleep") else ""),
    "serial": _serial,
    "speed-up": lambda row: f"{row['speedup']:.2f}x",
    "steps": lambda row: f"{row['from']} -> {row['step']}",
    "slower in": lambda row: str(row["slower"]),
    "exits/s": lambda row: cell(row, "rate"),
    "slowed": lambda row: words.listing(
        [*_slowed(row), *(f"{name} (gone)" for name in row["gone"])]
        or ["nothing" if row["probes"] else "not probed"]),
    "finding": rows.crossover_finding,
}


def cell(row: Row, column: str) -> str:
    if column in _DERIVED:
        return _DERIVED[column](row)
    if (value := row.get(column)) is None:
        return UNKNOWN
    if isinstance(value, list):
        return words.listing(value or [UNKNOWN])
    if isinstance(value, bool):
        return "yes" if value else "no"
    return units.show(value, row["unit"]) if column in _TIMES else format(
        value, _NUMBERS.get(column, ""))


@dataclass(frozen=True)
class Layout:
    title: str
    labels: Sequence[str]
    figures: Sequence[str]
    repeats: int = 0  # This many labels are left blank where they are those of the row above.

    def __call__(self, found: Sequence[Row]) -> Table:
        """A column of figures that no row has is left out."""
        figures = [name for name in self.figures if {cell(row, name) for row in found} != {UNKNOWN}]
        header, body, above = [*self.labels, *figures], [], None
        for row in found:
            if "state" in header:  # The mode need not repeat it.
                row = row | {"settings": row["settings"].removesuffix(f"state={row['state']}")}
            cells = [cell(row, name) for name in header]
            start, rest = cells[:self.repeats], cells[self.repeats:]
            body.append([""] * self.repeats + rest if start == above else cells)
            above = start
        return Table(self.title, header, body, len(self.labels))


def _by_policy(found: Sequence[Row]) -> Table:
    points = [point[0] | {f"{row['policy']} ": f"{row['slowdown']:.2f}x" for row in point}
              for point in rows.partition(found, "step", "revision", "workload", "rate")]
    # The space keeps a policy's name, which comes from a log, apart from our own columns.
    policies = dict.fromkeys(f"{row['policy']} " for row in found)
    return Layout("L1TF mitigations: slowdown against none", [*_STAGE, "workload"],
                  ["exits/s", *policies], repeats=2)(points)


def _median_excess(found: Sequence[Row]) -> Table:
    pools = rows.partition(found, "before", "target", "kind", "mode", "settings")
    medians = [row for pool in pools if (row := middle(pool, itemgetter("freeze")))]
    return Layout("The parts of the median freeze; turns are part of release", _RUN,
                  [*_PARTS, "in_loads"])(medians)


_RUN, _STAGE = ["revisions", "kind", "mode"], ["step", "revision"]
_SPREAD = ["median", "spread", "worst"]
_CHANGES = partial(Layout, labels=["steps", "revisions", "name", "verdict"], repeats=2,
                   figures=["before", "after", "ratio", "noise", "boots", "slower in"])

# By their names in JSON and for --table.
TABLES: dict[str, tuple[Callable[[Study], Iterator[Row]], Callable[[Sequence[Row]], Table]]] = {
    "groups": (rows.groups, Layout("Time from the order to stop until the last CPU is released",
                                   _RUN, ["boots", "failures", "damaged", "runs", *_SPREAD])),
    "states": (rows.states, Layout("By what the CPUs were doing when the order came",
                                   [*_RUN, "state"],
                                   ["median", "floor", "wake", "stolen", "mhz", "mhz_min",
                                    "verified"], 3)),
    "speedups": (rows.speedups, Layout("Against serial", _RUN, ["median", "serial", "speed-up"])),
    "jumps": (rows.jumps, Layout("Failed loads, and the upper 95% bound on their rate",
                                 ["revisions"], ["boots", "failures", "failure_bound"])),
    "excess": (rows.excesses, _median_excess),
    "scaling": (rows.scaling, Layout("One core's load, by how many load at once", _RUN,
                                     ["at_once", "packages", "load", "slowest"], 3)),
    "history": (rows.history, Layout("Each rung of the ladder", ["revision", "outcome", "strategy",
                                     "gained", "lost", "slowed"], ["freeze", "boots"])),
    "phases": (rows.phases, Layout("Phases: the longest that any CPU spent in each; span is first "
                                   "in to last out", [*_RUN, "phase"], [*_SPREAD, "span"], 3)),
    "startup": (rows.startup, Layout("Start-up", ["phase"], ["boots", *_SPREAD])),
    "impact": (partial(rows.changes, "impact"),
               _CHANGES("What moved, in core cycles for one operation")),
    "speed": (partial(rows.changes, "speed"), _CHANGES("Core clock, in MHz")),
    "costs": (rows.costs, Layout("Cost of one operation", [*_STAGE, "name"],
                                 ["boots", "min", "median", "p99", "cycles"], 2)),
    "forms": (rows.forms, Layout("Instruction forms", [*_STAGE, "name", "kind"],
                                 ["boots", "cycles", "noise"], 2)),
    "l1tf": (rows.slowdowns, _by_policy),
    "crossovers": (rows.crossovers,
                   Layout("L1TF crossover", [*_STAGE, "affected", "finding"], ["boots"])),
    "skips": (rows.skips, Layout("Skipped", [*_STAGE, "name", "reason"], ["boots"], 2)),
}


def by_machine(
    tables: Iterable[tuple[Iterable[Row], Callable[[Sequence[Row]], Table]]]
) -> Iterator[list[Block]]:
    """A part for each machine type, which opens with its heading."""
    parts: dict[tuple[str, str], list[Block]] = {}
    for found, layout in tables:
        for own in rows.partition(found, "machine", "unit"):
            name = own[0]["machine"]
            notice = [Paragraph(words.VIRTUAL_NOTICE, "unknown")] if own[0]["virtual"] else []
            parts.setdefault((name, own[0]["unit"]), [Heading(name), *notice]).append(layout(own))
    return iter(parts.values())
