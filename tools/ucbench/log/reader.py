"""Finds every boot in the user's paths, each once, and names whatever may hide another."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from ucbench import terminal
from ucbench.files import opener, walk
from ucbench.files.streams import Unreadable
from ucbench.log import campaign, copies, splitter
from ucbench.log.boot import Boot, Request

T = TypeVar("T")

NO_RECORDS = "no records: the boot never returned, or its console is another port"
_LOG_NAME = re.compile(r"\.log(\.(gz|xz|bz2|zst|lz4|lzma|lzo|lz|z|zip|7z))*$", re.IGNORECASE)
# These are zip archives too, but hold no logs.
_DOCUMENTS = (".xlsx", ".xlsm", ".docx", ".pptx", ".ods", ".odt", ".odp")
_LARGEST_PLAN = 1 << 20
_MOST_NAMES = 10


@dataclass(frozen=True, slots=True)
class Problem:
    file: str
    boot: int | None  # Counted from 1 within the file.
    message: str


@dataclass(frozen=True, slots=True)
class Entry(Generic[T]):
    """A boot, of which only what the caller made of it is kept."""

    identity: copies.Identity
    results: T
    number: int | None  # In a campaign, by its file's name.
    request: Request | None  # None if it never ended.
    warnings: tuple[str, ...]
    folders: tuple[str, ...]  # Its own, then those that hold a copy.
    doubts: tuple[Problem, ...] = ()  # Not its own damage, but that of its file or its campaign.


@dataclass(frozen=True)
class Reading(Generic[T]):
    entries: list[Entry[T]]
    index: copies.Index
    problems: list[Problem]  # Those that are not one boot's own.
    campaigns: dict[str, list[Problem]]  # By folder, with what each lacks.
    notices: Counter[str]


@dataclass
class _Reader(Generic[T]):
    measure: Callable[[Boot], T]
    entries: list[Entry[T]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    plans: dict[str, campaign.Plan] = field(default_factory=dict)  # By folder.
    numbers: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))  # Likewise.
    passed_over: list[str] = field(default_factory=list)

    def read(self, found: walk.File) -> Iterator[None]:
        """Yields after each boot."""
        first, is_archive = len(self.entries), True
        try:
            if not found.named and all(os.path.basename(name)[0] == "." for name in found.names):
                self.passed_over.append(found.path)
            elif found.error:
                raise Unreadable(found.path, found.error)
            elif found.named or found.regular and not found.path.lower().endswith(_DOCUMENTS):
                for file in opener.contents(found.path):
                    is_archive = bool(file.archive)
                    yield from self._read_file(file, found)
                if found.named and is_archive and len(self.entries) == first:
                    raise Unreadable(found.path, "it holds no log")
            else:
                self.passed_over.append(found.path)
        except Unreadable as error:
            self.problems.append(problem := Problem(error.name, None, error.reason))
            self.entries[first:] = [replace(one, doubts=(problem,)) for one in self.entries[first:]]

    def _read_file(self, file: opener.File, found: walk.File) -> Iterator[None]:
        names = [file.name] if file.archive else found.names
        must_be_log = any(map(_LOG_NAME.search, names)) or found.named and not file.archive
        folder = file.name.removesuffix(file.base)
        if file.hidden or file.archive and file.base.startswith("."):
            self.passed_over.append(file.name)
        elif file.dangling and must_be_log:
            raise Unreadable(file.name, f"it is a link to {file.link}, which is not in the archive")
        elif file.base == campaign.PLAN_FILE:
            try:
                self.plans[folder] = campaign.Plan.decode(file.stream.whole(_LARGEST_PLAN))
            except ValueError as error:
                raise Unreadable(file.name, f"it is no campaign's plan: {error}") from error
        elif not file.link:
            yield from self._read_boots(file, folder, must_be_log)

    def _read_boots(self, file: opener.File, folder: str, must_be_log: bool) -> Iterator[None]:
        set_aside, count = file.name.endswith(".interrupted"), 0
        for boot in splitter.split(file.stream):
            # Fragments alone do not make a log: the kernel's image has text that looks like one.
            if campaign.stays_on_record(boot) if set_aside else (
                    boot.records or must_be_log or count):
                count += 1
                self._add(boot, file.name, count, folder)
                yield
        if not set_aside and (number := campaign.number_of(file.base)):
            self.numbers[folder].add(number)
        if count:
            return
        if file.name.endswith(".partial"):
            self.problems.append(Problem(file.name, None, "this boot was not finished"))
        elif must_be_log and not set_aside:
            self._add(Boot(1, damage=[NO_RECORDS]), file.name, None, folder)
        else:
            self.passed_over.append(file.name)

    def _add(self, boot: Boot, file: str, number: int | None, folder: str) -> None:
        warnings = [fields.get("message", "") for fields in boot.all("warning")]
        if boot.replayed:
            warnings.append(f"{file} repeats a boot byte for byte, which counts once")
        if counts := ", ".join(f"{count} {name}" for name, count in boot.omitted.items()):
            warnings.append(f"{file} is a digest, which had no room for these records: {counts}")
        if boot.first("end").get("mixed") == "yes":
            warnings.append(f"{file} is a digest, which gives only the boot CPU's revision, "
                            "though others ran a different one")
        whole = boot.ended and not boot.damage
        identity = copies.Identity(boot.records, whole, file, number, boot.is_digest)
        in_campaign = campaign.number_of(file[len(folder):])
        request = boot.request if boot.ended and in_campaign else None
        self.entries.append(Entry(identity, self.measure(boot.expanded()), in_campaign, request,
                                  tuple(dict.fromkeys(warnings)), (folder,)))

    def check_campaigns(self) -> dict[str, list[Problem]]:
        for index, entry in enumerate(self.entries):
            if (plan := self.plans.get(entry.folders[0])) and entry.number and entry.request:
                if mismatch := entry.request.mismatch(plan.answer(entry.number)):
                    self.problems.append(problem := Problem(entry.identity.file, None, mismatch))
                    self.entries[index] = replace(entry, doubts=(*entry.doubts, problem))
        lacks: dict[str, list[Problem]] = {folder: [] for folder in self.plans}
        for problem in self.problems:
            if os.path.basename(problem.file) == campaign.PLAN_FILE:  # What it lacks is unknown.
                lacks[problem.file.removesuffix(campaign.PLAN_FILE)] = []
        tied = {problem for entry in self.entries for problem in entry.doubts}
        for problem in self.problems:
            folder = os.path.join(os.path.dirname(problem.file), "")
            if problem not in tied and folder in lacks:
                lacks[folder].append(problem)
        for folder, plan in self.plans.items():
            if text := plan.lacks(self.numbers[folder]):
                problem = Problem(folder + campaign.PLAN_FILE, None, text)
                self.problems.append(problem)
                lacks[folder].append(problem)
        return lacks

    def stand_ins(self, index: copies.Index) -> Iterator[tuple[str, Problem]]:
        """Campaigns' logs that hold only a copy of another boot, each with its folder."""
        first_seen: dict[copies.Identity, tuple[tuple[str, int], str]] = {}  # Server, number, file.
        genuine, copied = set(), {}
        for entry in self.entries:
            file, folder, number = entry.identity.file, entry.folders[0], entry.number
            if (plan := self.plans.get(folder)) and number:
                boot = index.original_of(entry.identity) or entry.identity
                place, original = first_seen.setdefault(boot, ((plan.bmc, number), file))
                if place == (plan.bmc, number):
                    genuine.add((folder, number))
                else:
                    copied[folder, number] = Problem(
                        file, None, f"it repeats {original}, so its own boot is missing")
        return ((name[0], problem) for name, problem in copied.items() if name not in genuine)


def _without_copies(entries: list[Entry[T]], index: copies.Index, notices: Counter[str]
                    ) -> list[Entry[T]]:
    """Of several copies of a boot, the fullest is the one that counts."""
    kept = {entry.identity: entry for entry in entries}
    for boot in sorted(kept, key=lambda boot: (boot.is_digest, not boot.whole, -len(boot.seqs))):
        if not (original := index.original_of(boot)):
            index.add(boot)
            continue
        copy, entry = kept.pop(boot), kept[original]
        folders = tuple(dict.fromkeys(entry.folders + copy.folders))
        kept[original] = replace(entry, folders=folders, doubts=entry.doubts + copy.doubts)
        what = "a copy" if boot.whole else "a partial copy"
        what = "a digest" if boot.is_digest and not original.is_digest else what
        notices[f"{boot.file} has {what} of a boot in {original.file}, which counts once"] += 1
    return list(kept.values())


def read(files: Sequence[walk.File], measure: Callable[[Boot], T]) -> Reading[T]:
    """Only one boot's records are in memory at a time."""
    reader, index, notices = _Reader(measure), copies.Index(), Counter[str]()
    with terminal.Progress() as progress:
        for number, file in enumerate(files, 1):
            for _ in reader.read(file):
                progress.show(f"file {number} of {len(files)}, {len(reader.entries)} boots")
    if others := reader.passed_over:
        names = ", ".join(others if len(others) <= _MOST_NAMES else [*others[:_MOST_NAMES], "..."])
        terminal.say(f"Not read as logs ({terminal.count(len(others), 'file')}): {names}")
    campaigns = reader.check_campaigns()
    entries = _without_copies(reader.entries, index, notices)
    for folder, problem in reader.stand_ins(index):
        reader.problems.append(problem)
        campaigns[folder].append(problem)
    notices.update(warning for entry in entries for warning in entry.warnings)
    return Reading(entries, index, reader.problems, campaigns, notices)
