"""The verdict and every table, for programs."""

import json

from ucbench.render.report import Report
from ucbench.render.rows import rounded

SUFFIX, MARK, IS_WHOLE, DRAWS = ".json", rb'\{\n  "version": "[^"]*",\n  "verdict"', True, False


def render(report: Report) -> str:
    return json.dumps(rounded(report.data()), indent=2) + "\n"
