"""Whether a study passes, and why not."""

from typing import NamedTuple

from ucbench import units
from ucbench.report.document import Paragraph
from ucbench.steps import impact
from ucbench.study import Study
from ucbench.terminal import count


class Verdict(NamedTuple):
    passed: bool
    summary: str
    budget_problems: list[str]
    slowdown_problems: tuple[str, ...] = ()

    @property
    def paragraph(self) -> Paragraph:
        if self.passed:
            return Paragraph(f"PASS: {self.summary}", "good")
        return Paragraph(f"FAIL: {self.summary}", "bad")


def tally(study: Study) -> str:
    text = f"{count(study.boots, 'boot')}, {study.failures} failed, {study.damaged} damaged"
    if study.problems and not study.failures and not study.damaged:
        text += f", {count(len(study.problems), 'other problem')}"
    return text


def judge(study: Study, budget_us: float | None) -> Verdict:
    if budget_us is None:
        return Verdict(not study.problems, tally(study), [])
    over = _check_budget(study, budget_us)
    summary = f"{tally(study)}; the budget of {units.show(budget_us)} is {'not ' * bool(over)}met"
    if study.problems and not over:
        summary += " by the runs that gave a time"
    if any(key.machine.virtual for key, _ in study.freezes()):
        summary += " (by virtual times)"
    return Verdict(not study.problems and not over, summary, over)


def is_within(time_us: float, budget_us: float) -> bool:
    return round(time_us, 6) <= round(budget_us, 6)


def _check_budget(study: Study, budget_us: float) -> list[str]:
    problems = []
    for key, group in study.freezes():
        name, worst = f"{key.machine}, {key.revisions}, {key.strategy} {key.kind}", max(group.times)
        if key.machine.unit != "us":
            problems.append(f"{name}: the TSC rate is unknown, so the budget cannot be checked")
        elif not is_within(worst, budget_us):
            problems.append(f"{name}: the worst freeze, {units.show(worst)}, is over budget")
    if not study.freezes():
        problems.append("there is no passing upgrade or reload to check against the budget")
    return problems


def limit_slowdown(verdict: Verdict, study: Study, limit: float) -> Verdict:
    """Adds `--max-slowdown` to a verdict. `limit` is a fraction."""
    rows = list(impact.rows(study.pooled["impact"]))
    problems = []
    for row in rows:
        name = f"{row['machine']}, {impact.revisions(row)}: {row['name']}"
        if row["gone"]:
            problems.append(f"{name} is gone")
        elif row["ratio"] and round(row["ratio"] - 1, 6) > round(limit, 6):
            doubt = ", though too noisy to be sure" * (row["verdict"] == "unsure")
            problems.append(f"{name} takes {row['ratio']:.2f} times as long{doubt}")
    problems += [f"{boot.file} is a digest, which lacks some probes: the limit needs the full log"
                 for boot in study.lacking["impact"]]
    checked = {row["machine"] for row in rows if impact.spans_update(row)}
    loaded = {str(key.machine) for key, _ in study.freezes()}
    for machine in sorted(loaded - checked or (set() if checked else {"any machine"})):
        problems.append(f"no passing boot compares the probes of two revisions on {machine}; "
                        "boot with steps=costs,load,costs")
    summary = f"{verdict.summary}; the slowdown limit of {limit * 100:g}% is "
    summary += "not met" if problems else "met"
    if unsure := sum(row["verdict"] == "unsure" for row in rows):
        summary += f", with {count(unsure, 'probe')} too noisy to tell"
    if any(row["virtual"] for row in rows):
        summary += " (by virtual times)"
    return Verdict(verdict.passed and not problems, summary, verdict.budget_problems, (*problems,))
