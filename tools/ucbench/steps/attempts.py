"""What became of each update in each boot. It has no table: report/decisions.py sums it up."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ucbench.logs import Boot
from ucbench.steps.runs import FREEZES, GOOD_OUTCOMES, Run
from ucbench.steps.step import UNKNOWN, Fields, Machine, Source, Status, Step, listed

# Worst first. `failed` and `unknown` are the host's: a run passed but its boot did not, and a
# log has no result that can be trusted.
OUTCOMES = (
    "hung", "faulted", "mismatch", "ignored", "refused", "no-match", "not-reached",
    "failed", "unknown", "updated", "reloaded", "ready", "current",
)
# These warnings say nothing of an update or of its times.
_IRRELEVANT = {"no-console", "no-poweroff", "no-x2apic", "madt-checksum", "boot-cpu-unlisted"}


class Subject(NamedTuple):
    """What a decision is about."""

    machine: Machine
    before: str = UNKNOWN
    target: str = UNKNOWN

    @property
    def is_blank(self) -> bool:
        """Such a subject collects the failed and damaged boots that show no revision."""
        return self.before == self.target == UNKNOWN


class Update(NamedTuple):
    revision: str
    sha256: str
    live: str
    minimum: str
    file: str


class Attempt(NamedTuple):
    """All the runs that one boot made on one subject."""

    outcome: str
    threads: int = 0  # Those with that outcome, as far as their records are there.
    partly_current: bool = False  # Some threads needed no update.
    loaded: bool = False
    updates: tuple[Update, ...] = ()
    changes: tuple[tuple[str, str], ...] = ()  # "gained" or "lost", and a feature.
    findings: tuple[tuple[str, str], ...] = ()  # The boot's errors and warnings: code and message.
    skips: tuple[tuple[str, str], ...] = ()  # The boot's, each with its reason.
    damaged: bool = False
    omitted: tuple[str, ...] = ()  # The types of record that a digest had no room for.


def rank(outcome: str) -> int:
    """An outcome that this release does not know is the worst."""
    return OUTCOMES.index(outcome) if outcome in OUTCOMES else -1


def _updates(records: Iterable[Fields]) -> tuple[Update, ...]:
    return tuple(dict.fromkeys(
        Update(
            **{name: fields.get(name, "") for name in ("revision", "sha256", "live", "minimum")},
            file=":".join(fields[name] for name in ("file", "member") if name in fields),
        )
        for fields in records
    ))


def of_boot(boot: Boot, runs: list[Run]) -> dict[Subject, Attempt]:
    machine = Machine.of(boot)
    updates, changes = defaultdict(list), defaultdict(list)
    for fields in boot.all("update"):
        updates[fields.get("run")].append(fields)
    for fields in boot.all("change"):
        changes[fields.get("run")].append((fields.get("change", ""), fields.get("name", UNKNOWN)))
    findings = tuple(
        (record.fields.get("code", UNKNOWN), record.fields.get("message", ""))
        for record in boot.each("error", "warning") if record.fields.get("code") not in _IRRELEVANT
    )
    skips = tuple(
        (fields.get("name", UNKNOWN), fields.get("reason", UNKNOWN)) for fields in boot.all("skip")
    )
    by_subject: dict[Subject, list[Run]] = defaultdict(list)
    for run in runs:
        cancelled = by_subject and (run.outcome, run.key.target) == ("not-reached", UNKNOWN)
        if run.key.kind != "empty" and not cancelled:
            by_subject[Subject(machine, run.key.before, run.key.target)].append(run)
    attempts = {}
    for subject, own in by_subject.items():
        worst = min(own, key=lambda run: rank(run.outcome))
        attempts[subject] = Attempt(
            worst.outcome, worst.threads.get(worst.outcome, 0),
            partly_current="current" in worst.threads or "mixed" in boot.first("end"),
            loaded=any(run.key.kind in FREEZES for run in own),
            updates=_updates(fields for run in own for fields in updates[run.number]),
            changes=tuple(dict.fromkeys(change for run in own for change in changes[run.number])),
            findings=findings, skips=skips, omitted=tuple(boot.omitted),
        )
    # An update was chosen and no result followed: the load may have killed the machine.
    for number in updates.keys() - {run.number for run in runs}:
        chosen = _updates(updates[number])
        subject = Subject(machine, target=listed({update.revision for update in chosen}))
        attempts[subject] = Attempt("unknown", updates=chosen, findings=findings)
    return attempts or {Subject(machine): Attempt("unknown")}


def _parse(source: Source) -> dict[Subject, Attempt]:
    return of_boot(source.boot, source.results["load"])


def _pool(
    pooled: dict[Subject, list[Attempt]], attempts: dict[Subject, Attempt], status: Status
) -> None:
    # One update's failure is not held against another that the same boot loaded.
    explained = any(rank(attempt.outcome) < rank("not-reached") for attempt in attempts.values())
    flawless = status.trusted and not status.failed and not status.damaged
    for subject, attempt in attempts.items():
        outcome = attempt.outcome
        if subject.is_blank and flawless:
            continue
        if outcome in GOOD_OUTCOMES and (not status.ended or status.failed and not explained):
            outcome = "failed"
        elif outcome in GOOD_OUTCOMES and not status.trusted:
            outcome = "unknown"
        pooled.setdefault(subject, []).append(
            attempt._replace(outcome=outcome, damaged=status.damaged)
        )


STEP = Step("attempts", _parse, {}, pool=_pool)
