"""Runs generated logs through the pipeline in this process, which is faster than the command."""

import tempfile
from pathlib import Path

from ucbench.decide.limits import Limits
from ucbench.decide.verdict import decide
from ucbench.render.report import Report
from ucbench.results import study


def study_in(folder, keep_cpus=False, **files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return study.read([folder], keep_cpus)


def study_of(log, keep_cpus=False):
    with tempfile.TemporaryDirectory() as folder:
        return study_in(Path(folder), keep_cpus, **{"a.log": log})


def freezes(found):
    return [group for group in found.groups if group.is_freeze]


def report_of(found, **limits):
    return Report(decide(found.subjects, found.problems, Limits(**limits)), found)


def decisions_of(log, **limits):
    """The rows of JSON's `decisions`, with their sentences joined as `text`."""
    rows = report_of(study_of(log), **limits).rows("decisions")
    return [row | {"text": " ".join(row["sentences"])} for row in rows]
