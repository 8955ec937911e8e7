"""One table, for a spreadsheet."""

import csv
import io

from ucbench.render.report import Report
from ucbench.render.rows import rounded
from ucbench.terminal import printable

SUFFIX, IS_WHOLE, DRAWS = ".csv", False, False
MARK = rb"machine,signature,virtual,unit,|(file,boot,message|message,boots)\n"

_FORMULA_STARTS = tuple("=+-@")


def _flat(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}={_flat(item)}" for key, item in value.items()
                        if item not in (None, ""))
    if isinstance(value, list):
        return ", ".join(map(_flat, value))
    return ("yes" if value else "no") if isinstance(value, bool) else str(rounded(value))


def cell(value: object) -> object:
    if isinstance(value, (bool, list, dict)):
        value = _flat(value)
    if not isinstance(value, str):
        return rounded(value)
    # Where the list separator is a semicolon, a spreadsheet starts a new cell at each one.
    return "" if value == "-" else ";".join(
        "'" + part if part.lstrip(' "').startswith(_FORMULA_STARTS) else part
        for part in printable(value).split(";")
    )


def render(report: Report) -> str:
    rows, text = report.rows(next(iter(report.wanted), "groups")), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([*rows[:1], *(map(cell, row.values()) for row in rows)])
    return text.getvalue()
