"""What became of each update in one boot."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ucbench.log.boot import GOOD_OUTCOMES, Boot, Fields
from ucbench.results.probes import Change
from ucbench.results.runs import FREEZES, Key, Run
from ucbench.results.source import UNKNOWN, Status, grouped, listed, revision_order

# Worst first. `failed` and `unknown` are the host's: a run passed but its boot did not, and a
# log has no result that can be trusted.
_OUTCOMES = (
    "hung", "faulted", "mismatch", "ignored", "refused", "no-match", "not-reached",
    "failed", "unknown", "updated", "reloaded", "ready", "current",
)
# These warnings say nothing of an update or of its times.
_IRRELEVANT = {"no-console", "no-poweroff", "no-x2apic", "madt-checksum", "boot-cpu-unlisted"}


@dataclass(frozen=True, slots=True)
class Update:
    revision: str
    live: str
    minimum: str = ""
    sha256: str = ""
    file: str = ""


@dataclass(frozen=True, slots=True)
class Attempt:
    """All the runs that one boot made on one jump."""

    before: str
    target: str
    outcome: str
    failed: bool = False  # The boot failed or went silent, and this jump may be the cause.
    damaged: bool = False
    threads: int = 0  # Those with that outcome, as far as their records are there.
    partly_current: bool = False  # Some threads needed no update.
    loaded: bool = False
    follows_upgrade: bool = False  # The same boot had loaded `before`.
    is_rung: bool = False  # Of a ladder.
    refusal: str = ""  # Why the ladder passed over it.
    key: Key | None = None  # Of its worst run.
    updates: tuple[Update, ...] = ()
    features: tuple[tuple[str, str], ...] = ()  # "gained" or "lost", and a name.
    probes: tuple[Change, ...] = ()  # Across this jump alone.
    wider_probes: tuple[Change, ...] = ()  # Across this and others together.
    findings: tuple[tuple[str, str], ...] = ()  # The boot's errors and warnings: code and message.
    skips: tuple[tuple[str, str], ...] = ()  # The boot's, each with its reason.
    omitted: tuple[str, ...] = ()  # The types of record that a digest had no room for.

    def is_whole(self, record_type: str) -> bool:
        """Whether it took, and surely has all its records of this type."""
        return self.outcome in GOOD_OUTCOMES and not (self.damaged or record_type in self.omitted)


def rank(outcome: str) -> int:
    """An outcome that this release does not know is the worst."""
    return _OUTCOMES.index(outcome) if outcome in _OUTCOMES else -1


def _updates(records: Iterable[Fields]) -> tuple[Update, ...]:
    return tuple(dict.fromkeys(
        Update(**{name: fields.get(name, "") for name in ("revision", "live", "minimum", "sha256")},
               file=":".join(fields[name] for name in ("file", "member") if name in fields))
        for fields in records
    ))


def _with_probes(attempt: Attempt, changes: Sequence[Change]) -> Attempt:
    before, target, own, wider = attempt.before, attempt.target, [], []
    for change in changes if attempt.loaded and before != target else ():
        span = [first := change.first.revision, before, target, last := change.last.revision]
        if first == last or UNKNOWN in span:
            continue
        if first in before.split(",") and last in target.split(","):
            own.append(change)
        elif span == sorted(span, key=revision_order):
            wider.append(change)
    return replace(attempt, probes=tuple(own), wider_probes=tuple(wider))


def _as_logged(boot: Boot, runs: Sequence[Run]) -> Iterator[Attempt]:
    updates, changes = (grouped(boot.all(name), lambda fields: fields.get("run", UNKNOWN))
                        for name in ("update", "change"))
    runs_of: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        cancelled = runs_of and (run.outcome, run.key.target) == ("not-reached", UNKNOWN)
        if run.key.kind != "empty" and not cancelled:
            runs_of.setdefault((run.key.before, run.key.target), []).append(run)
    reached = {run.key.target for run in runs if run.outcome == "updated"}
    for (before, target), own in runs_of.items():
        worst = min(own, key=lambda run: rank(run.outcome))
        yield Attempt(
            before, target, worst.outcome, threads=worst.threads[worst.outcome], key=worst.key,
            partly_current="current" in worst.threads or "mixed" in boot.first("end"),
            loaded=any(run.key.kind in FREEZES for run in own), follows_upgrade=before in reached,
            updates=_updates(fields for run in own for fields in updates.get(run.number, [])),
            features=tuple(dict.fromkeys(
                (fields.get("change", ""), fields.get("name", UNKNOWN))
                for run in own for fields in changes.get(run.number, []))),
        )
    # An update was chosen and no result followed: the load may have killed the machine.
    starts = {fields.get("run"): fields.get("before", UNKNOWN) for fields in boot.all("start")}
    for number in sorted(updates.keys() - {run.number for run in runs}, key=revision_order):
        chosen = _updates(updates[number])
        yield Attempt(starts.get(number, UNKNOWN), listed({one.revision for one in chosen}),
                      "unknown", loaded=number in starts, updates=chosen)


def _is_refused_rung(warning: Fields) -> bool:
    """Without a revision, the kernel only fell back from the newest update to an allowed one."""
    return warning.get("code") == "passed-over" and "revision" in warning


def _passed_over(boot: Boot, runs: Sequence[Run]) -> Iterator[Attempt]:
    """The rungs that a guard refused, each from the revision that the climb had reached."""
    reached = {run.key.target for run in runs if run.outcome == "updated"}
    start = min((run.key.before for run in runs), key=revision_order,
                default=boot.first("running").get("revision", UNKNOWN))
    for fields in filter(_is_refused_rung, boot.all("warning")):
        rung = fields["revision"]
        below = (one for one in reached if revision_order(one) < revision_order(rung))
        yield Attempt(max(below, key=revision_order, default=start), rung, "refused", failed=True,
                      is_rung=True, refusal=fields.get("message", ""))


def parse(
    boot: Boot, runs: Sequence[Run], changes: Sequence[Change], status: Status
) -> Iterator[Attempt]:
    attempts = [one for one in _as_logged(boot, runs) if {one.before, one.target} != {UNKNOWN}]
    findings = tuple(
        (fields.get("code", UNKNOWN), fields.get("message", ""))
        for fields in (record.fields for record in boot.each("error", "warning"))
        if fields.get("code") not in _IRRELEVANT and not _is_refused_rung(fields)
    )
    skips = tuple((fields.get("name", UNKNOWN), fields.get("reason", UNKNOWN))
                  for fields in boot.all("skip"))
    # One update's failure is not held against another that the same boot loaded.
    explained = any(rank(attempt.outcome) < rank("not-reached") for attempt in attempts)
    unexplained, silent = bool(boot.failures) and not explained, boot.went_silent
    for attempt in attempts:
        outcome = attempt.outcome
        failed = rank(outcome) < rank("not-reached") or unexplained or (
            silent and attempt is attempts[-1])
        if outcome in GOOD_OUTCOMES and (not status.ended or status.failed and not explained):
            outcome = "failed"
        elif outcome in GOOD_OUTCOMES and not status.trusted:
            outcome = "unknown"
        yield replace(_with_probes(attempt, changes if outcome in GOOD_OUTCOMES else ()),
                      outcome=outcome, failed=failed, damaged=status.damaged, findings=findings,
                      skips=skips, omitted=tuple(boot.omitted), is_rung=bool(boot.first("ladder")))
    yield from _passed_over(boot, runs)
