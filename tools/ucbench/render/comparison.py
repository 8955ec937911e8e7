"""The report of `compare`: NEW's, with each freeze beside OLD's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ucbench import units
from ucbench.decide import freeze
from ucbench.render import rows, tables, words
from ucbench.render.document import Block, Items
from ucbench.render.report import Report, remarks
from ucbench.render.rows import Row
from ucbench.results.comparison import Comparison
from ucbench.results.probes import Change
from ucbench.results.study import Study

_LAYOUT = tables.Layout("Median and worst freeze", ["OLD", "NEW", "kind", "mode", "verdict"],
                        ["boots", "old", "new", "change", "bounds", "old worst", "new worst"])
_UNSEEN = ("A snapshot cannot see firmware's settings, a hypervisor's host, other load, or the "
           "ring 0 probes. Only a boot times one update alone.")


def _row(comparison: Comparison, limit: float) -> Row:
    old, new, bounds = comparison.old, comparison.new, comparison.bounds
    return {
        **rows.of_key(comparison.key),
        "old_revisions": old and words.revisions(old.key.before, old.key.target),
        "old_boots": len(old.samples) if old else 0, "new_boots": len(new.samples) if new else 0,
        "old": old and old.median, "new": new and new.median,
        "change": new.median / old.median - 1 if old and new else None,
        "change_low": bounds and bounds[0], "change_high": bounds and bounds[1],
        "verdict": freeze.median_verdict(comparison, limit), "state": comparison.key.state,
        "old_worst": old and old.worst, "new_worst": new and new.worst,
        "worst_verdict": freeze.worst_verdict(comparison, limit),
    }


def _for_people(row: Row) -> Row:
    low, high = row["change_low"], row["change_high"]
    note = " (regressed)" if row["worst_verdict"] == freeze.REGRESSED else ""
    return row | {
        "OLD": row["old_revisions"], "NEW": tables.cell(row, "revisions") if row["new"] else None,
        "boots": f"{row['old_boots']}/{row['new_boots']}",
        "bounds": None if low is None else f"{low:+.1%} to {high:+.1%}",
        "old worst": units.show(row["old_worst"], row["unit"]),
        "new worst": units.show(row["new_worst"], row["unit"]) + note,
    }


@dataclass(frozen=True)
class ComparisonReport(Report):
    old: Study = field(kw_only=True)

    def _comparisons(self) -> list[Row]:
        return [_row(comparison, self.verdict.limits.max_regress or 0)
                for subject in self.study.subjects for comparison in subject.comparisons]

    def warnings(self) -> list[str]:
        return [f"{name}: {remark}" for name, side in (("OLD", self.old), ("NEW", self.study))
                for remark in (side.notices if side.snapshots else remarks(side))]

    def _also_changed(self) -> list[str]:
        changed = [f"{name}: {old} -> {new}" for subject in self.study.subjects
                   for name, old, new in subject.settings]
        return [*changed, _UNSEEN] if self.study.snapshots else []

    def _changes(self) -> list[Change]:
        """Between two snapshots."""
        return [one for subject in self.study.subjects if subject.machine.is_snapshot
                for one, *_ in subject.probes.values()]

    def opening(self) -> list[Block]:
        moved = [text for verdict in ("slower", "gone", "faster") for text in words.by_family(
            [one for one in self._changes() if one.verdict == verdict])]
        lists = (Items("What moved", moved),
                 Items("What else may have changed", self._also_changed()))
        return [*(one for one in lists if one.items), *super().opening()]

    def data(self) -> Row:
        return {"verdict": "fail" if self.verdict.exit_code else "pass",
                "comparisons": self._comparisons(),
                "problems": [words.problem(one) for one in self.verdict.problems],
                "warnings": self.warnings(), "allowed": list(self.verdict.limits.allowed),
                "decisions": self.rows("decisions"), "also_changed": self._also_changed(),
                "impact": [{"name": one.name, "family": one.family or None, "verdict": one.verdict,
                            "before": one.before, "after": one.after, "ratio": one.ratio,
                            "noise": one.noise} for one in self._changes()]}

    def parts(self, names: Sequence[str] = ()) -> Iterator[list[Block]]:
        return tables.by_machine([(map(_for_people, self._comparisons()), _LAYOUT)])
