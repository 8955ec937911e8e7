"""Measures each boot, and pools the numbers that can be trusted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path

from ucbench.errors import Failure
from ucbench.files import walk
from ucbench.log import copies, reader
from ucbench.log.boot import Boot
from ucbench.log.reader import Problem
from ucbench.results import attempts, comparison, l1tf, probes, runs, snapshots, subjects, values
from ucbench.results.source import (
    UNKNOWN, Machine, Malformed, Source, Stage, Status, grouped, number,
)
from ucbench.terminal import count


@dataclass(frozen=True, slots=True)
class Figures:
    """Of the steps other than `load`: one boot's, or those of all the boots that passed."""

    startup: Sequence[tuple[Machine, str, float]] = ()  # A phase and its time.
    costs: Sequence[probes.Cost] = ()
    changes: Sequence[probes.Change] = ()
    points: Sequence[l1tf.Point] = ()
    crossovers: Sequence[l1tf.Crossover] = ()
    forms: Sequence[probes.Form] = ()


@dataclass(frozen=True, slots=True)
class _Measured:
    """Small enough to keep by the thousand."""

    machine: Machine
    status: Status
    failures: Sequence[str]
    damage: Sequence[str]
    runs: Sequence[runs.Run]
    attempts: Sequence[attempts.Attempt]
    figures: Figures
    skips: Sequence[tuple[Stage, str, str]]
    has_every_run: bool
    values: Sequence[values.Values]
    snapshot: snapshots.Snapshot | None


@dataclass(frozen=True)
class Study:
    boots: int
    failures: int
    damaged: int
    subjects: list[subjects.Subject]
    groups: list[runs.Group]
    figures: Figures
    skips: Counter[tuple[Stage, str, str]]  # Boots, by name and reason. Failed boots count too.
    problems: list[Problem]
    notices: Counter[str]  # Boots, by warning.
    inputs: list[str]  # The files that the user named.
    index: copies.Index
    cut_digests: list[copies.Identity]  # Those that hold only their longest runs.
    jumps: dict[copies.Identity, set[runs.Jump]]  # Of each boot's runs.
    snapshots: list[tuple[snapshots.Snapshot, Sequence[values.Values]]]


def _figures(source: Source) -> Figures:
    points = tuple(l1tf.parse_points(source))
    return Figures(
        tuple((source.machine, keys.get("name", UNKNOWN),
               number(keys, "phase", "ticks") * source.tick)
              for keys in source.boot.all("phase") if "run" not in keys),
        tuple(probes.parse_costs(source)), tuple(probes.parse_changes(source)),
        points, tuple(l1tf.parse_crossovers(source, points)), tuple(probes.parse_forms(source)),
    )


def _measure(keep_cpus: bool, boot: Boot) -> _Measured:
    source, damage, failures = Source(boot), list(boot.damage), boot.failures
    trusted = not damage or boot.coherent and all(map(boot.first, ("clock", "machine")))
    snapshot = None
    try:
        snapshot = snapshots.parse(source) if source.machine.is_snapshot else None
        found, figures = tuple(runs.parse(source, keep_cpus)), _figures(source)
    except Malformed as error:
        found, figures, trusted = (), Figures(), False
        damage.append(str(error))
    status = Status(trusted, bool(failures) or not boot.passed, boot.ended,
                    bool(damage) and boot.ended)
    tried = tuple(attempts.parse(boot, found, figures.changes, status))
    if not found and (status.failed or damage):  # It still counts, under what it was asked to do.
        found = (runs.Run(runs.key_of(source.machine, boot.options), UNKNOWN),)
    skips = tuple({(stage, fields.get("name", UNKNOWN), fields.get("reason", UNKNOWN)): None
                   for stage, fields in source.staged("skip")})
    # A boot that goes silent in the baseline's load has no jump to hold it against.
    if boot.went_silent and not tried:
        failures += damage[-1:]
    return _Measured(source.machine, status, tuple(failures), tuple(damage), found, tried,
                     figures if trusted and not status.failed else Figures(), skips,
                     "result" not in boot.omitted, values.parse(source), snapshot)


def _mixed_campaigns(reading: reader.Reading[_Measured]) -> Iterator[tuple[str, Problem]]:
    """A campaign boots one server, so another's log has taken the place of one of its own."""
    server = attrgetter("product", "signature", "virtual")
    numbered = (entry for entry in reading.entries if entry.number and
                entry.folders[0] in reading.campaigns and entry.results.machine.signature)
    for folder, entries in grouped(numbered, lambda entry: entry.folders[0]).items():
        files = {server(entry.results.machine): entry.identity.file for entry in entries}
        first, *others = files.values()
        for file in others:
            yield folder, Problem(file, None, f"it is of another machine than {first}")


def read(paths: Sequence[Path], keep_cpus: bool = False) -> Study:
    """`keep_cpus` asks for each CPU's times in the typical runs, to draw them."""
    files = walk.files(paths)
    reading = reader.read(files, partial(_measure, keep_cpus))
    if not reading.entries and not reading.problems:
        raise Failure(f"no ucodebench logs in {', '.join(map(str, paths))}")
    for folder, problem in _mixed_campaigns(reading):
        reading.problems.append(problem)
        reading.campaigns[folder].append(problem)
    boots = [entry.results for entry in reading.entries]
    evidence, problems = [], list[Problem]()
    for entry, boot in zip(reading.entries, boots):
        failures, damage = (
            tuple(Problem(entry.identity.file, entry.identity.number, text) for text in texts)
            for texts in (boot.failures, boot.damage))
        problems += dict.fromkeys(failures + damage)
        evidence.append(subjects.Evidence(
            boot.machine, boot.attempts, failures, damage + entry.doubts,
            tuple(folder for folder in entry.folders if folder in reading.campaigns), boot.values))
    groups = runs.pool((boot.runs, boot.status) for boot in boots)
    return Study(
        len(boots), sum(boot.status.failed for boot in boots),
        sum(boot.status.damaged for boot in boots),
        list(subjects.gather(evidence, groups, reading.campaigns)), groups,
        Figures(**{name: [item for boot in boots for item in getattr(boot.figures, name)]
                   for name in Figures.__dataclass_fields__}),
        Counter(skip for boot in boots for skip in boot.skips), problems + reading.problems,
        reading.notices, [file.path for file in files if file.named], reading.index,
        [entry.identity for entry in reading.entries if not entry.results.has_every_run],
        {entry.identity: {run.key.jump for run in entry.results.runs} for entry in reading.entries},
        [(boot.snapshot, boot.values) for boot in boots if boot.snapshot],
    )


def _not_comparable(old: Study, new: Study) -> Iterator[tuple[copies.Identity, str]]:
    pairs = [*((old.index.original_of(boot), boot) for boot in new.jumps),
             *((boot, new.index.original_of(boot)) for boot in old.jumps)]
    for first, second in dict.fromkeys(pairs):
        if first and second:  # A boot belongs to one release, and we cannot tell which.
            yield second, f"the same boot is in OLD, in {first.file}: remove it from one side"
    for boot in (*old.cut_digests, *new.cut_digests):
        yield boot, "this digest holds only the longest runs, so it gives no median to compare"


def _with_doubts(
    subject: subjects.Subject, doubts: dict[runs.Jump, list[Problem]]
) -> subjects.Subject:
    """A comparison is no surer than the logs on either side of it."""
    jumps = dict.fromkeys(side.key.jump for one in subject.comparisons if one.old and one.new
                          for side in (one.new, one.old))
    return replace(subject, doubts=[
        *subject.doubts, *(problem for jump in jumps for problem in doubts.get(jump, ()))])


def _only_snapshot(name: str, side: Study) -> tuple[snapshots.Snapshot, Sequence[values.Values]]:
    if side.boots == len(side.snapshots) == 1:
        return side.snapshots[0]
    cause = side.problems[0].message if side.problems else (
        f"it holds {count(len(side.snapshots), 'snapshot')} and "
        f"{count(side.boots - len(side.snapshots), 'boot')}")
    raise Failure(f"a snapshot is compared only with one other snapshot, and {name} is not one: "
                  f"{cause}")


def against(old: Study, new: Study, any_cpu: bool = False) -> Study:
    """NEW's study, in which each subject has its comparisons. What only OLD timed is one too."""
    comparisons = list(comparison.compare(old.groups, new.groups))
    problems = [*old.problems, *new.problems]
    doubts = {one.jump: [*one.failures, *one.doubts] for one in old.subjects}
    for boot, text in _not_comparable(old, new):
        problems.append(problem := Problem(boot.file, boot.number, text))
        for jump in (new if boot in new.jumps else old).jumps[boot]:
            doubts.setdefault(jump, []).append(problem)
    if old.snapshots or new.snapshots:
        (first, _), (second, own) = _only_snapshot("OLD", old), _only_snapshot("NEW", new)
        return replace(new, problems=problems,
                       subjects=[snapshots.subject(first, second, own, problems, any_cpu)])
    if not any(one.old and one.new for one in comparisons):
        problems.append(Problem("", None, "OLD and NEW have no timed upgrade or reload in common"))
    by_jump = grouped(comparisons, lambda one: one.key.jump)
    evidence = {"freeze": {group.key.machine for group in old.groups if group.is_freeze},
                "speed": {one.machine for one in old.subjects if one.probes}}
    found = [replace(one, comparisons=by_jump.pop(one.jump, ()),
                     in_old=[name for name in evidence if one.machine in evidence[name]])
             for one in new.subjects]
    found += [subjects.Subject(*jump, comparisons=own) for jump, own in by_jump.items()]
    return replace(new, subjects=[_with_doubts(one, doubts) for one in found], problems=problems)
