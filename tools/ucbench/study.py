"""Pools the boots of many logs, each once, and decides which of their numbers can be trusted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ucbench import copies, digest, logs, measurements, terminal, walk
from ucbench.errors import Failure
from ucbench.logs import Boot
from ucbench.steps import STEPS, load, skips
from ucbench.steps.runs import GOOD_OUTCOMES, Group, Key
from ucbench.steps.step import Malformed, Status

__all__ = ["NO_RECORDS", "UNFINISHED_SUFFIXES", "Group", "Problem", "Study", "failure_reasons"]

# A campaign's boots that the operator interrupted.
UNFINISHED_SUFFIXES = (".partial", ".interrupted")
NO_RECORDS = "no records: the boot never returned, or its console is another port"
_MOST_NAMES = 10


class Problem(NamedTuple):
    file: str
    boot: int | None  # Counted from 1 within the file.
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f', boot {self.boot}' if self.boot else ''}: {self.message}"


class _Entry(NamedTuple):
    """A boot that has been parsed, but not yet counted."""

    identity: copies.Identity
    status: Status
    results: dict[str, Any]  # By step.
    problems: list[str]
    warnings: list[str]
    omitted: dict[str, str]


class Study:
    def __init__(self, keep_cpus: bool = False) -> None:
        self._keep_cpus = keep_cpus
        self.boots = self.failures = self.damaged = 0
        self.inputs: list[str] = []  # The files that were named as logs.
        self.problems: list[Problem] = []
        self.notices: dict[str, int] = defaultdict(int)
        # The digests that had no room for some records, by their type.
        self.lacking: dict[str, list[copies.Identity]] = defaultdict(list)
        self.index = copies.Index()
        self.pooled: dict[str, dict[Any, Any]] = {step.name: {} for step in STEPS}
        self.groups: dict[Key, Group] = self.pooled["load"]
        self.startup, self.costs = self.pooled["startup"], self.pooled["costs"]
        self.slowdowns = self.pooled["l1tf"]

    def ordered_groups(self) -> list[tuple[Key, Group]]:
        return load.ordered(self.groups)

    def freezes(self) -> list[tuple[Key, Group]]:
        return load.freezes(self.groups)

    def drop_undrawn_cpus(self) -> None:
        """Frees the CPUs' times of all runs but those that plots and traces show."""
        for group in self.groups.values():
            typical = group.typical
            for run in group.runs:
                run.packed_cpus = run.packed_cpus if run is typical else None

    def remarks(self) -> list[str]:
        """The skips and warnings, for output that has no tables."""
        warnings = (f"{message} (boots: {boots})" for message, boots in self.notices.items())
        return [*skips.sentences(self.pooled["skips"]), *warnings]

    def read(self, paths: Sequence[Path]) -> "Study":
        files = walk.files(paths)
        entries: list[_Entry] = []
        passed_over = []
        with terminal.Progress() as progress:
            for index, file in enumerate(files, 1):
                earlier = len(entries), len(self.problems)
                for entry in self._read_file(file):
                    entries.append(entry)
                    progress.show(f"file {index} of {len(files)}, {len(entries)} boots")
                if earlier == (len(entries), len(self.problems)):
                    passed_over.append(file.path)
        _say_passed_over(passed_over)
        self._count(entries)
        if not self.boots and not self.problems:
            raise Failure(f"no ucodebench logs in {', '.join(map(str, paths))}")
        return self

    def add(self, boot: Boot, file: str, number: int | None) -> None:
        self._count([self._parse(boot, file, number)])

    def _read_file(self, file: walk.File) -> Iterator[_Entry]:
        path = Path(file.path)
        if not file.named and all(map(_is_ignored, file.names)):
            return
        if file.error:
            self.problems.append(Problem(str(path), None, file.error))
        if file.error or not file.regular and not file.named:
            return
        must_be_log = file.named or any(map(logs.has_log_name, file.names))
        self.inputs += [file.path] * must_be_log
        number = 0
        try:
            # Fragments alone do not make a log: the kernel's image has text that looks like one.
            boots = (boot for boot in logs.read(path) if boot.records or must_be_log or number)
            for number, boot in enumerate(boots, 1):
                yield self._parse(boot, str(path), number)
        except Failure as failure:
            if must_be_log or not isinstance(failure, logs.Unopened) or not _is_document(path):
                reason = str(failure).removeprefix(f"{path}: ")
                self.problems.append(Problem(str(path), None, reason))
            return
        if must_be_log and not number:
            yield self._parse(Boot(1, damage=[NO_RECORDS]), str(path), None)

    def _parse(self, boot: Boot, file: str, number: int | None) -> _Entry:
        damage = list(boot.damage)
        trusted = not damage or boot.coherent and all(map(boot.first, ("clock", "machine")))
        try:
            results = measurements.measure(digest.expanded(boot), self._keep_cpus).steps
        except Malformed as error:
            results, trusted = {"load": []}, False
            damage.append(str(error))
        reasons = failure_reasons(boot)
        failed = bool(reasons) or not boot.passed
        if not results["load"] and (failed or damage):
            results |= measurements.unmeasured(boot).steps
        warnings = [fields.get("message", "") for fields in boot.all("warning")]
        if boot.replayed:
            warnings.append(f"{file} repeats a boot byte for byte, which counts once")
        warnings += [f"{file} is a digest, which {gap}" for gap in digest.gaps(boot)]
        whole = boot.ended and not boot.damage
        identity = copies.Identity(boot.records, whole, file, number, boot.is_digest)
        status = Status(trusted, failed, boot.ended, bool(damage) and boot.ended)
        return _Entry(identity, status, results, reasons + damage, warnings, boot.omitted)

    def _count(self, entries: list[_Entry]) -> None:
        """Of several copies of a boot, the fullest is the one that counts."""
        originals = {}
        for boot in sorted((entry.identity for entry in entries),
                           key=lambda boot: (boot.is_digest, not boot.whole, -len(boot.seqs))):
            if original := self.index.original_of(boot):
                originals[boot] = original
            else:
                self.index.add(boot)
        for entry in entries:
            boot = entry.identity
            if original := originals.get(boot):
                copy = "a copy" if boot.whole else "a partial copy"
                copy = "a digest" if boot.is_digest and not original.is_digest else copy
                message = f"{boot.file} has {copy} of a boot in {original.file}, which counts once"
                self.notices[message] += 1
            else:
                self._pool(entry)

    def _pool(self, entry: _Entry) -> None:
        self.boots += 1
        self.failures += entry.status.failed
        self.damaged += entry.status.damaged
        for record_type in entry.omitted:
            self.lacking[record_type].append(entry.identity)
        place = entry.identity.file, entry.identity.number
        self.problems += [Problem(*place, message) for message in entry.problems]
        for message in dict.fromkeys(entry.warnings):
            self.notices[message] += 1
        for step in STEPS:
            if step.name in entry.results:
                step.pool(self.pooled[step.name], entry.results[step.name], entry.status)


def failure_reasons(boot: Boot) -> list[str]:
    """The failures that the kernel reported."""
    reasons = [
        f"run {result.get('run')} ({result.get('mode')}) ended {result.get('outcome')}"
        for result in boot.all("result") if result.get("outcome") not in GOOD_OUTCOMES
    ]
    reasons += [f"error {error.get('code')}: {error.get('message')}" for error in boot.all("error")]
    if not reasons and boot.ended and not boot.passed:
        reasons.append("the verdict is fail")
    return reasons


def _is_ignored(path: str) -> bool:
    return Path(path).name.startswith(".") or path.endswith(UNFINISHED_SUFFIXES)


def _is_document(path: Path) -> bool:
    """Office files are zip archives too, but hold no logs."""
    return path.suffix.lower() in (".xlsx", ".xlsm", ".docx", ".pptx", ".ods", ".odt", ".odp")


def _say_passed_over(paths: list[str]) -> None:
    if paths := [path for path in paths if Path(path).name != "campaign.json"]:
        names = ", ".join(paths[:_MOST_NAMES]) + ", ..." * (len(paths) > _MOST_NAMES)
        terminal.say(f"Not read as logs ({terminal.count(len(paths), 'file')}): {names}")
