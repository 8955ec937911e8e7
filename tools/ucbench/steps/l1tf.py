"""The `l1tf` step: how much each L1TF mitigation slows a guest, against `none` in the same boot."""

import math
import statistics
import textwrap
from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Any

from ucbench.report import cells, charts
from ucbench.report.cells import Row
from ucbench.report.document import Table
from ucbench.steps.step import UNKNOWN, Picture, Section, Source, Stage, Step, number

Point = tuple[Stage, str, int | None, str]  # Workload, exit rate in the sweep, and policy.
Pooled = dict[Point, list[tuple[float, ...]]]
# Whether L1TF affects the CPU, and the exit rate from which `smt-off` beats `gang`.
Crossover = tuple[str, float | None]
Crossovers = dict[Stage, list[Crossover]]


def _parse(source: Source) -> dict[Point, tuple[float, ...]]:
    """The slowdown and the number of exits at each point."""
    points = {}
    for stage, fields in source.staged("l1tf"):
        if fields.get("verified") == "no":
            continue  # Its `error` record is what gets reported.
        workload = fields.get("workload", UNKNOWN)
        rate = number(fields, "l1tf", "rate") if workload == "sweep" else None
        points[stage, workload, rate, fields.get("policy", UNKNOWN)] = [
            number(fields, "l1tf", name) for name in ("ticks", "exits")
        ]
    return {
        point: (ticks / reference, exits) for point, (ticks, exits) in points.items()
        if (reference := points.get((*point[:3], "none"), [0])[0])
    }


def _rows(pooled: Pooled) -> Iterator[Row]:
    for (stage, workload, rate, policy), boots in pooled.items():
        slowdowns, exits = zip(*boots)
        yield {
            **stage.columns,
            "workload": workload,
            "rate": rate,
            "policy": policy,
            "boots": len(boots),
            "exits": statistics.median_low(exits),
            "slowdown": statistics.median(slowdowns),
        }


def _table(rows: list[Row]) -> Table:
    policies = list(dict.fromkeys(row["policy"] for row in rows))
    points: dict[tuple[str, ...], dict[str, str]] = {}
    for row in rows:
        rate = UNKNOWN if row["rate"] is None else str(row["rate"])
        point = points.setdefault((row["step"], row["revision"], row["workload"], rate), {})
        point[row["policy"]] = f"{row['slowdown']:.2f}x"
    body = [
        [*labels, *(point.get(policy, UNKNOWN) for policy in policies)]
        for labels, point in points.items()
    ]
    header = ["step", "revision", "workload", "exits/s", *policies]
    title = "L1TF mitigations: slowdown against none"
    return Table(title, 3, header, cells.without_repeats(body, 2))


def _parse_crossovers(source: Source) -> dict[Stage, Crossover]:
    affected = {stage: fields.get("affected") for stage, fields in source.staged("core")}
    rates: dict[Stage, float | None] = {point[0]: None for point in source.results["l1tf"]}
    for stage, fields in source.staged("crossover"):
        never = fields.get("rate") == "never"
        rates[stage] = math.inf if never else number(fields, "crossover", "rate")
    return {stage: (affected.get(stage) or "unknown", rate) for stage, rate in rates.items()}


def crossover_rows(pooled: Crossovers) -> Iterator[Row]:
    """`crossover` is the median rate, "never", or None without SMT."""
    for stage, boots in pooled.items():
        answers = {affected for affected, _ in boots} - {"unknown"}
        rates = [rate for _, rate in boots if rate is not None]
        rate = statistics.median_low(rates) if rates else None
        yield {
            **stage.columns,
            "boots": len(boots),
            "affected": answers.pop() if len(answers) == 1 else "unknown",
            "crossover": "never" if rate == math.inf else rate,
        }


def finding(row: Row) -> str:
    """A row of `crossover_rows` in words."""
    text = {
        None: "No crossover of smt-off and gang was measured.",
        "never": "smt-off did not overtake gang at any rate that was tried.",
        0: "smt-off beats gang from the lowest rate that was tried.",
    }.get(row["crossover"]) or f"smt-off beats gang above {row['crossover']:,} exits a second."
    if row["affected"] == "no":
        return f"This CPU is not affected by L1TF, and needs no remedy. {text}"
    return text


def _crossover_table(rows: list[Row]) -> Table:
    labels = ["step", "revision", "affected"]
    body = [[*cells.words(row, labels), finding(row), str(row["boots"])] for row in rows]
    return Table("L1TF crossover", 4, [*labels, "finding", "boots"], body)


def _pictures(pooled: Pooled, crossovers: Crossovers) -> Iterator[Picture]:
    place = ["machine", "unit", "step", "revision"]
    found = {itemgetter(*place)(row): row for row in crossover_rows(crossovers)}
    for rows in cells.partition(list(_rows(pooled)), place):
        title = f"{rows[0]['machine']}: {charts.stage_label(rows[0])}"
        crossover = found[itemgetter(*place)(rows[0])]
        yield Picture("l1tf", title, rows[0]["virtual"], partial(_draw, rows, crossover))


def _slowdown_axis(axis: Any, rows: list[Row]) -> None:
    """For a logarithmic axis, which would otherwise be bare over a narrow range."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    axis.set_label_text("slowdown against none")
    widest = max((row["slowdown"] for row in rows), default=1)
    steps = (1, 2, 5) if widest > 5 else (1, 1.2, 1.5, 2, 3, 4, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
    axis.set_minor_formatter(NullFormatter())


def _draw(rows: list[Row], crossover: Row, figure: Any) -> None:
    from matplotlib.ticker import EngFormatter

    sweep_axes, workload_axes = figure.subplots(1, 2, width_ratios=[3, 2])
    policies = cells.partition(rows, ["policy"])
    for index, points in enumerate(policies):
        sweep = sorted((row["rate"], row["slowdown"]) for row in points if row["rate"])
        sweep_axes.plot([x for x, _ in sweep], [y for _, y in sweep], **charts.series_style(index))
    sweep_axes.set(xscale="log", yscale="log", xlabel="VM exits per second of guest time")
    sweep_axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    sweep_axes.grid(color="#e6e9ef")
    sweep_axes.legend([charts.label(points[0]["policy"]) for points in policies], frameon=False)
    _slowdown_axis(sweep_axes.yaxis, [row for row in rows if row["rate"]])
    sweep_axes.set_title(textwrap.fill(finding(crossover), 64), loc="left", weight="bold", size=10)
    if (rate := crossover["crossover"]) and rate != "never":
        sweep_axes.axvline(rate, color="#1c2330", linestyle="--", linewidth=1)
        sweep_axes.annotate("crossover", (rate, 1), (4, -4), va="top", rotation=90,
                            xycoords=("data", "axes fraction"), textcoords="offset points")
    named = [[row for row in points if row["rate"] is None] for points in policies]
    charts.grouped_points(workload_axes, named, "workload", "slowdown")
    workload_axes.set_xscale("log")
    _slowdown_axis(workload_axes.xaxis, [row for points in named for row in points])


STEP = Step("l1tf", _parse, {"l1tf": Section(_rows, _table)}, {"l1tf": _pictures},
            also_draws=("crossovers",))
CROSSOVERS = Step(
    "crossovers", _parse_crossovers, {"crossovers": Section(crossover_rows, _crossover_table)}
)
