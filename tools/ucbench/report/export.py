"""The formats that programs read: JSON, CSV and Chrome's trace events."""

import csv
import io
import json
from collections.abc import Iterator

from ucbench.errors import Failure
from ucbench.measurements import PHASES, Run
from ucbench.report.cells import Row, yes_or_no
from ucbench.study import Study
from ucbench.terminal import printable

_FORMULA_STARTS = tuple("=+-@")


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, 6) if isinstance(value, float) else value


def as_json(data: Row) -> str:
    return json.dumps(_rounded(data), indent=2) + "\n"


def _flat(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}={_flat(item)}" for key, item in value.items()
                        if item not in (None, ""))
    if isinstance(value, list):
        return ", ".join(map(_flat, value))
    return yes_or_no(value) if isinstance(value, bool) else str(_rounded(value))


def _cell(value: object) -> object:
    if isinstance(value, (bool, list, dict)):
        value = _flat(value)
    if not isinstance(value, str):
        return _rounded(value)
    if value == "-":
        return ""
    # Where the list separator is a semicolon, a spreadsheet starts a new cell at each one.
    return ";".join(
        "'" + part if part.lstrip(' "').startswith(_FORMULA_STARTS) else part
        for part in printable(value).split(";")
    )


def as_csv(rows: list[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if rows:
        writer.writerow(rows[0])
    writer.writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue()


def _trace_events(process: int, run: Run) -> Iterator[Row]:
    key = run.key
    name = f"{key.strategy} {key.kind} ({run.outcome}), {key.revisions}, {key.machine}"
    yield {"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}}
    facts = {"sleep": run.sleep, "mhz": run.mhz, "verified": _cell(run.verified)}
    if labels := ",".join(f"{name}={value}" for name, value in facts.items() if value):
        yield {"ph": "M", "name": "process_labels", "pid": process, "args": {"labels": labels}}
    for row, cpu in enumerate(run.cpus(), 1):
        # Perfetto takes a thread ID to be unique across processes.
        thread = {"pid": process, "tid": process + row}
        name = f"package {cpu.package} core {cpu.core} APIC {cpu.apic}"
        yield {"ph": "M", "name": "thread_name", **thread, "args": {"name": name}}
        yield {"ph": "M", "name": "thread_sort_index", **thread, "args": {"sort_index": row}}
        # Whole nanoseconds, as Perfetto keeps them: rounding must not make slices overlap.
        start, elapsed = 0, 0.0
        stolen = {"args": {"stolen_us": _rounded(cpu.stolen)}} if cpu.stolen else {}
        for phase, time in zip(("wake", *PHASES), (cpu.wake, *cpu.phases)):
            elapsed += time
            end = round(elapsed * 1000)
            if end > start:
                yield {"ph": "X", "name": phase, **thread, "ts": start / 1000,
                       "dur": (end - start) / 1000, **stolen}
            start = end


def as_trace(study: Study, decisions: list[Row] | None = None) -> str:
    """A process for each group's median run, and a thread for each CPU."""
    events: list[Row] = []
    for key, group in study.ordered_groups():
        if group.typical and group.typical.packed_cpus and key.machine.unit == "us":
            events += _trace_events(len(events) + 1, group.typical)
    if not events:
        raise Failure("nothing to trace: no boot has a timed run, its CPUs and a known TSC rate")
    other = {"decisions": _rounded(decisions or []), "warnings": study.remarks()}
    trace = {"displayTimeUnit": "ms", "otherData": other, "traceEvents": events}
    return json.dumps(trace) + "\n"
