"""What each format is given: a verdict and its study, as data and as blocks for people."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from ucbench import paths, units
from ucbench.decide import freeze
from ucbench.decide.reasons import ANSWERS, GO, NO_GO, UNCHECKED
from ucbench.decide.verdict import Decision, Verdict
from ucbench.render import causes, decisions, rows, tables, words
from ucbench.render.document import Block, Entry, Items, Paragraph, Table
from ucbench.render.rows import Row
from ucbench.results import excess
from ucbench.results.source import UNKNOWN, grouped
from ucbench.results.study import Study
from ucbench.terminal import count

TABLE_NAMES = ("decisions", *tables.TABLES, "warnings", "problems")
NO_DECISION = "There is no decision: no log shows an update being loaded or inspected."


def _notices(study: Study) -> list[str]:
    return [f"{text} (boots: {boots})" for text, boots in study.notices.items()]


def remarks(study: Study) -> Iterator[str]:
    """The skips and warnings, for output that has no room for them."""
    for own in rows.partition(rows.skips(study), "machine", "reason"):
        names = words.listing(list(dict.fromkeys(row["name"] for row in own)))
        yield f"{own[0]['machine']}: skipped {names}: {own[0]['reason']}"
    yield from _notices(study)


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    study: Study
    wanted: Sequence[str] = ()  # The tables that were asked for by name.
    colour: bool = False

    @cached_property
    def decisions(self) -> list[tuple[str, Decision]]:
        """Worst first, each with its type's name: the user's, or else the shortest clear one."""
        found = sorted(self.verdict.decisions, key=lambda one: ANSWERS.index(one.answer))
        products = Counter(machine.product for machine in {one.subject.machine for one in found})
        named = []
        for decision in found:
            machine, types = decision.subject.machine, decision.subject.types
            name = words.machine(machine)
            if types or machine.product and products[machine.product] == 1:
                short = words.listing(types or [machine.product], 3)
                name = f"{short} (virtual)" if machine.virtual else short
            named.append((name.strip(), decision))
        return named

    def _decision_rows(self, found: Sequence[Decision]) -> Iterator[Row]:
        l1tf = grouped(rows.crossovers(self.study), lambda row: (row["machine"], row["unit"]))
        for decision in found:
            machine = decision.subject.machine
            yield decisions.as_row(decision, self.verdict.limits,
                                   l1tf.get((words.machine(machine), machine.unit), ()))

    def rows(self, table: str) -> list[Row]:
        if table == "decisions":
            return list(self._decision_rows(self.verdict.decisions))
        if table == "warnings":
            return [{"message": text, "boots": boots} for text, boots in self.study.notices.items()]
        if table == "problems":
            return [asdict(problem) for problem in self.verdict.problems]
        return list(tables.TABLES[table][0](self.study))

    def objections(self, *checks: str) -> list[str]:
        """Why subjects are not `go`: by these checks, or by any."""
        return [f"{name}, {words.jump(decision.subject)}: {reason.answer}: {words.message(reason)}"
                for name, decision in self.decisions for check, reason in decision.objections
                if check in checks or not checks]

    def data(self) -> Row:
        study = self.study
        return {
            "version": paths.version(), "verdict": "fail" if self.verdict.exit_code else "pass",
            "boots": study.boots, "failures": study.failures, "damaged": study.damaged,
            "budget_problems": self.objections("freeze"),
            "slowdown_problems": self.objections("speed"),
            "allowed": list(self.verdict.limits.allowed),
            **{table: self.rows(table) for table in TABLE_NAMES},
        }

    def _line(self, name: str, decision: Decision) -> list[str]:
        subject, worst = decision.subject, UNKNOWN
        unit, virtual = subject.machine.unit, "virtual, " if subject.machine.virtual else ""
        if timed := [one for one in freeze.budgeted(subject, self.verdict.limits) if one.timed]:
            group = max(timed, key=lambda one: max(one.times))
            worst = f"{units.show(max(group.times), unit)} ({virtual}{words.strategy(group.key)})"
        elif (estimate := excess.estimate(subject.groups)) and estimate.parallel:
            worst = f"{units.show(estimate.parallel, unit)} ({virtual}estimate for parallel)"
        reason = (words.message(decision.objections[0][1]) if decision.objections else
                  f"Checked: {', '.join(decision.checks_with(GO))}.")
        return [name, words.jump(subject), decision.answer, worst, reason]

    def lead(self) -> Block:
        """One line for each subject."""
        if not self.decisions:
            return Paragraph(NO_DECISION)
        return Table("", ["type", "jump", "answer", "worst freeze", "reason"],
                     [self._line(*named) for named in self.decisions], 5,
                     [decision.answer for _, decision in self.decisions])

    def _labelled(self) -> Iterator[tuple[str, Decision]]:
        """Each with no more of its name and jump than tells it from the others."""
        names = Counter(name for name, _ in self.decisions)
        for name, decision in self.decisions:
            jump = words.jump(decision.subject) if names[name] > 1 else ""
            yield f"{name} {jump}".strip() if len(names) > 1 else jump, decision

    def _not_checked(self) -> Iterator[str]:
        subjects: dict[tuple[int, str], list[str]] = {}
        for label, decision in self._labelled():
            order = list(decision.checks)
            texts = [(order.index(check), f"{check}: {words.message(reason)}")
                     for check, reason in decision.reasons(UNCHECKED)]
            skips = {skip: None for one in decision.subject.attempts for skip in one.skips}
            texts += [(len(order), f"skipped {words.listing([name for name, _ in own])}: {reason}.")
                      for reason, own in grouped(skips, lambda skip: skip[1]).items()]
            for text in texts:
                subjects.setdefault(text, []).append(label)
        total = len(self.decisions)
        for (_, line), labels in sorted(subjects.items(), key=lambda item: item[0][0]):
            yield f"{line} ({words.listing(labels, 3)})" if len(labels) < total else line

    def warnings(self) -> list[str]:
        return _notices(self.study)

    def opening(self) -> list[Block]:
        """What follows the lead in every format for people."""
        further, why = list[str](), list[str]()
        for label, decision in self._labelled():
            start = f"{label}: " if label else ""
            end = " (Virtual times.)" if decision.subject.machine.virtual else ""
            further += (f"{start}{check}: {reason.answer}: {words.message(reason)}"
                        for check, reason in decision.objections[1:])
            why += (start + text + end for text in causes.sentences(decision.subject, briefly=True))
        lists = [Items("Not checked", list(self._not_checked())), Items("Further reasons", further),
                 Items("Allowed", self.verdict.limits.allowed), Items("Why it freezes", why),
                 Items("Warnings", self.warnings()),
                 Items("Problems", [words.problem(one) for one in self.verdict.problems])]
        return [one for one in lists if one.items]

    def entries(self) -> Iterator[Entry]:
        found = [decision for _, decision in self.decisions]
        return map(decisions.as_entry, found, self._decision_rows(found))

    def parts(self, names: Sequence[str] = TABLE_NAMES) -> Iterator[list[Block]]:
        """The tables, in a part for each machine type."""
        chosen = (table for name, table in tables.TABLES.items() if name in names)
        return tables.by_machine((found(self.study), layout) for found, layout in chosen)

    def summary(self) -> Paragraph:
        study, verdict = self.study, self.verdict
        text = f"{count(study.boots, 'boot')}, {study.failures} failed, {study.damaged} damaged"
        if verdict.problems and not study.failures and not study.damaged:
            text += f", {count(len(verdict.problems), 'other problem')}"
        if answers := Counter(decision.answer for _, decision in self.decisions):
            text += "; " + ", ".join(f"{number} {answer}" for answer, number in answers.items())
        if any(one.subject.machine.virtual for one in verdict.decisions):
            text += " (virtual machines show nothing of a processor)"
        word, answer = ("FAIL", NO_GO) if verdict.exit_code else ("PASS", GO)
        return Paragraph(f"{word}: {text}", answer)
