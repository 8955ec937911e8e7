"""Chrome's trace events, for Perfetto: a process for each median run, and a thread for each CPU."""

import json
from collections.abc import Iterator

from ucbench.errors import Failure
from ucbench.render import words
from ucbench.render.report import Report, remarks
from ucbench.render.rows import Row, rounded
from ucbench.results.runs import PHASES, Run

SUFFIX, IS_WHOLE, DRAWS = ".trace", False, True
MARK = rb'\{"displayTimeUnit": "ms", "otherData": \{"decisions"'


def _events(process: int, run: Run) -> Iterator[Row]:
    key = run.key
    name = (f"{words.strategy(key)} {key.kind} ({run.outcome}), "
            f"{words.revisions(key.before, key.target)}, {words.machine(key.machine)}")
    yield {"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}}
    verified = {True: "yes", False: "no", None: None}[run.verified]
    facts = {"sleep": run.sleep, "mhz": run.mhz, "verified": verified}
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
        stolen = {"args": {"stolen_us": rounded(cpu.stolen)}} if cpu.stolen else {}
        for phase, time in zip(("wake", *PHASES), (cpu.wake, *cpu.phases)):
            elapsed += time
            end = round(elapsed * 1000)
            if end > start:
                yield {"ph": "X", "name": phase, **thread, "ts": start / 1000,
                       "dur": (end - start) / 1000, **stolen}
            start = end


def render(report: Report) -> str:
    events: list[Row] = []
    for group in report.study.groups:
        if group.typical and group.typical.packed_cpus and group.key.machine.unit == "us":
            events += _events(len(events) + 1, group.typical)
    if not events:
        raise Failure("nothing to trace: no boot has a timed run, its CPUs and a known TSC rate")
    other = {"decisions": rounded(report.rows("decisions")), "warnings": [*remarks(report.study)]}
    return json.dumps({"displayTimeUnit": "ms", "otherData": other, "traceEvents": events}) + "\n"
