"""Arranges the figures for reading: a part for each machine type, then the problems."""

from collections.abc import Callable, Iterator

from ucbench import units
from ucbench.measurements import UNKNOWN
from ucbench.report.document import Block, Heading, Items, Paragraph, Table
from ucbench.report.figures import Row

VIRTUAL_NOTICE = "Virtual machine: these times are emulated or modelled, not a processor's."

_KIND_NOTES = {
    "reload": "A reload writes the running revision again. It cannot be verified, and may take "
              "less time than an upgrade.",
    "empty": "An empty run times the rendezvous alone. It is not a freeze.",
}
_RUN_LABELS = ["revisions", "kind", "mode"]
_SPREAD = ["median", "spread", "worst"]


def run_labels(row: Row) -> list[str]:
    revisions = row["before"] + (f" -> {row['target']}" if row["target"] != UNKNOWN else "")
    return [revisions, row["kind"], f"{row['mode']} {row['settings']}".strip()]


def _times(row: Row, names: list[str]) -> list[str]:
    return [units.show(row[name], row["unit"]) for name in names]


def _without_repeats(rows: list[list[str]], columns: int) -> list[list[str]]:
    """Blanks the leading columns of a row that has the same ones as the row above."""
    nothing: list[str] = []
    return [
        [""] * columns + row[columns:] if row[:columns] == above[:columns] else row
        for above, row in zip([nothing, *rows], rows)
    ]


def _groups(rows: list[Row]) -> Table:
    counts = ["boots", "failures", "damaged", "runs"]
    cells = [run_labels(r) + [str(r[name]) for name in counts] + _times(r, _SPREAD) for r in rows]
    title = "Time from the order to stop until the last CPU is released"
    return Table(title, 3, _RUN_LABELS + counts + _SPREAD, cells)


def _speedups(rows: list[Row]) -> Table:
    cells = []
    for row in rows:
        labels, (median, serial) = run_labels(row), _times(row, ["median", "serial"])
        if row["serial_revisions"] != labels[0]:
            serial += f" (for {row['serial_revisions']})"
        cells.append([*labels, median, serial, f"{row['speedup']:.2f}x"])
    return Table("Against serial", 3, _RUN_LABELS + ["median", "serial", "speed-up"], cells)


def _phases(rows: list[Row]) -> Table:
    times = [*_SPREAD, "span"]
    cells = [run_labels(row) + [row["phase"]] + _times(row, times) for row in rows]
    title = "Phases: the longest that any CPU spent in each; span is first in to last out"
    return Table(title, 4, _RUN_LABELS + ["phase"] + times, _without_repeats(cells, 3))


def _startup(rows: list[Row]) -> Table:
    cells = [[row["phase"], str(row["boots"])] + _times(row, _SPREAD) for row in rows]
    return Table("Start-up", 1, ["phase", "boots", *_SPREAD], cells)


def _costs(rows: list[Row]) -> Table:
    labels, times = ["step", "revision", "name", "boots"], ["min", "median", "p99"]
    cells = [[str(row[name]) for name in labels] + _times(row, times) for row in rows]
    return Table("Cost of one operation", 3, labels + times, _without_repeats(cells, 2))


def _l1tf(rows: list[Row]) -> Table:
    policies = list(dict.fromkeys(row["policy"] for row in rows))
    points: dict[tuple[str, ...], dict[str, str]] = {}
    for row in rows:
        rate = UNKNOWN if row["rate"] is None else str(row["rate"])
        point = points.setdefault((row["step"], row["revision"], row["workload"], rate), {})
        point[row["policy"]] = f"{row['slowdown']:.2f}x"
    cells = [
        [*labels, *(point.get(policy, UNKNOWN) for policy in policies)]
        for labels, point in points.items()
    ]
    header = ["step", "revision", "workload", "exits/s", *policies]
    return Table("L1TF remedies: slowdown against none", 3, header, _without_repeats(cells, 2))


_TABLES: dict[str, Callable[[list[Row]], Table]] = {
    "groups": _groups,
    "speedups": _speedups,
    "phases": _phases,
    "startup": _startup,
    "costs": _costs,
    "l1tf": _l1tf,
}


def machine_heading(row: Row) -> Iterator[Block]:
    yield Heading(row["machine"])
    if row["virtual"]:
        yield Paragraph(VIRTUAL_NOTICE, "caution")


def blocks(figures: dict[str, list[Row]], problems: list[str]) -> Iterator[Block]:
    machines: dict[tuple[str, str], dict[str, list[Row]]] = {}
    for section in _TABLES:
        for row in figures[section]:
            sections = machines.setdefault((row["machine"], row["unit"]), {})
            sections.setdefault(section, []).append(row)
    for sections in machines.values():
        yield from machine_heading(next(iter(sections.values()))[0])
        yield from (_TABLES[section](rows) for section, rows in sections.items())
    kinds = {row["kind"] for row in figures["groups"]}
    yield from (Paragraph(note) for kind, note in _KIND_NOTES.items() if kind in kinds)
    if warnings := figures["warnings"]:
        yield Items("Warnings", [f"{row['message']} (boots: {row['boots']})" for row in warnings])
    if problems:
        yield Items("Problems", problems)
