"""Runs every check on every subject."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass

from ucbench.decide.checks import CHECKS
from ucbench.decide.limits import Limits
from ucbench.decide.reasons import ANSWERS, GO, NO_GO, UNCHECKED, UNKNOWN, Reason
from ucbench.log.reader import Problem
from ucbench.results.subjects import Subject


@dataclass(frozen=True, slots=True)
class Decision:
    subject: Subject
    checks: Mapping[str, Sequence[Reason]]  # Each check's reasons, worst first.

    def checks_with(self, answer: str) -> list[str]:
        return [check for check, reasons in self.checks.items() if reasons[0].answer == answer]

    def reasons(self, *answers: str) -> list[tuple[str, Reason]]:
        """Each with its check, in the order of `answers`."""
        return [(check, reason) for answer in answers for check, reasons in self.checks.items()
                for reason in reasons if reason.answer == answer]

    @property
    def objections(self) -> list[tuple[str, Reason]]:
        return self.reasons(NO_GO, UNKNOWN)

    @property
    def answer(self) -> str:
        """With nothing checked, nothing is known."""
        worst = min((reasons[0].answer for reasons in self.checks.values()), key=ANSWERS.index)
        return UNKNOWN if worst == UNCHECKED else worst


@dataclass(frozen=True)
class Verdict:
    decisions: Sequence[Decision]
    problems: Sequence[Problem]  # Of the input. Any fails the command, with a subject or without.
    limits: Limits

    @property
    def exit_code(self) -> int:
        return exit_code(self.problems) or int(any(one.answer != GO for one in self.decisions))


def exit_code(problems: Sized) -> int:
    """For a command that judges only its input."""
    return 1 if problems else 0


def decide_one(subject: Subject, limits: Limits) -> Decision:
    return Decision(subject, {
        check: sorted(judge(subject, limits), key=lambda reason: ANSWERS.index(reason.answer))
        for check, judge in CHECKS.items()
    })


def decide(subjects: Iterable[Subject], problems: Sequence[Problem], limits: Limits) -> Verdict:
    """Boots that only ran the L1TF step, say, need no answer unless a limit asks for one."""
    decisions = (decide_one(subject, limits) for subject in subjects)
    return Verdict([one for one in decisions if one.subject.attempts or one.objections],
                   problems, limits)
