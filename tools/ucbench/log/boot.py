"""One boot's records, and what they say of how it went."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ucbench import kernel_options
from ucbench.kernel_options import Options
from ucbench.log.records import PackedRecords, Record

GOOD_OUTCOMES = {"updated", "reloaded", "ready", "current", "done"}
_RUN_SETTINGS = "mode kind width flush cache nmi stage scope state like".split()

Fields = dict[str, str]


@dataclass(frozen=True)
class Request:
    """What a boot was told and what it did, small enough to keep until its campaign is known."""

    options: Options
    modes: frozenset[str]
    asked: bool

    def mismatch(self, wanted: Options) -> str:
        """How it differs from a boot with the options `wanted`; empty if it does not."""
        missed = {key: value for key, value in wanted.items() if self.options.get(key) != value}
        mode, steps = wanted.get("mode"), self.options.get("steps", "load")
        if missed:
            hint = "the answer came too late" if self.asked else "the image needs ask=SECONDS"
            return f"the boot did not run with {kernel_options.join(missed)}: {hint}"
        if mode and not self.modes <= set(mode.split(",")):
            return f"asked for mode={mode}, but the boot ran {', '.join(sorted(self.modes))}"
        if mode and "steps" not in wanted and "load" not in steps.split(","):
            return f"asked for mode={mode}, but the image's steps={steps} has no load step"
        return ""


@dataclass(frozen=True)
class Boot:
    """The intact records of one boot, in order and each once. No `damage` means all of them."""

    line: int
    records: list[Record] | PackedRecords = field(default_factory=list[Record])
    damage: list[str] = field(default_factory=list)
    replayed: bool = False  # The log repeats the whole boot right after it.
    by_type: dict[str, list[Record]] | None = field(default=None, compare=False)  # Once it is read.

    def each(self, *record_types: str) -> Iterator[Record]:
        """The records of these types. Unlike `all`, it holds only one in memory at a time."""
        if isinstance(self.records, PackedRecords):
            return self.records.select(record_types)
        if self.by_type and len(record_types) == 1:
            return iter(self.by_type.get(record_types[0], ()))
        return (record for record in self.records if record.type in record_types)

    def all(self, record_type: str) -> list[Fields]:
        return [record.fields for record in self.each(record_type)]

    def first(self, record_type: str) -> Fields:
        """The fields of the first record of a type; empty if there is none."""
        record = next(self.each(record_type), None)
        return record.fields if record else {}

    @property
    def ended(self) -> bool:
        return bool(self.records) and self.records[-1].type == "end"

    @property
    def passed(self) -> bool:
        """Whether the kernel's verdict arrived and is `pass`, whatever else was lost."""
        return self.ended and self.records[-1].fields.get("verdict") == "pass"

    @property
    def went_silent(self) -> bool:
        """Whether it began a load and never ended, as when an update hangs the machine."""
        return not self.ended and any(
            record.type == "start" or record.fields.get("kind") in ("upgrade", "reload")
            for record in self.each("start", "result")
        )

    @property
    def failures(self) -> list[str]:
        """Those that the kernel reported."""
        reasons = [
            f"run {result.get('run')} ({result.get('mode')}) ended {result.get('outcome')}"
            for result in self.all("result") if result.get("outcome") not in GOOD_OUTCOMES
        ]
        reasons += [f"error {one.get('code')}: {one.get('message')}" for one in self.all("error")]
        return ["the verdict is fail"] if self.ended and not (self.passed or reasons) else reasons

    @property
    def options(self) -> Options:
        """After any answer to `ask`."""
        words = (self.first(source).get("options", "") for source in ("begin", "answer"))
        return kernel_options.split(" ".join(words))

    @property
    def request(self) -> Request:
        modes = frozenset(result.get("mode", "") for result in self.all("result"))
        return Request(self.options, modes, bool(self.first("ask")))

    @property
    def marks(self) -> set[str | None]:
        """The records' `boot` values. None stands for a record without one."""
        return {record.mark for record in self.records}

    @property
    def coherent(self) -> bool:
        """Whether all records are surely of one boot. With no marks, a gap may hide a reset."""
        numbers = pairwise([-1, *(record.seq for record in self.records)])
        return self.ended and (
            None not in self.marks or all(after - before <= 2 for before, after in numbers))

    @property
    def virtual(self) -> bool:
        machine = self.first("machine")
        return machine.get("hypervisor", "none") != "none" or "emulator" in machine

    @property
    def is_digest(self) -> bool:
        """Whether this is the short log from the screen's QR code."""
        return self.first("begin").get("digest") == "yes"

    @property
    def omitted(self) -> Fields:
        """How many records of each type a digest had no room for."""
        return {name: count for name, count in self.first("omitted").items() if name != "boot"}

    def _omitted_rungs(self) -> Iterator[Record]:
        """What a digest's `end` says of the rungs whose records it left out. It has no times."""
        end, results = self.first("end"), self.all("result")
        kept = {result.get("run") for result in results}
        warned = {warning.get("revision") for warning in self.all("warning")}
        # Every rung has the same settings, and the longest is always kept.
        longest: Fields = next((one for one in results if one.get("outcome") == "updated"), {})
        settings = "".join(f" {key}={longest[key]}" for key in _RUN_SETTINGS if key in longest)
        run, before = 0, end.get("start")
        revisions = self.first("ladder").get("revisions", "").replace(",", " ").split()
        for rung, outcome in zip(revisions, end.get("rungs", "").replace(",", " ").split()):
            if outcome == "passed-over":
                if rung not in warned:
                    yield Record(0, "warning", f" code={outcome} revision={rung}"
                                               " message=see%20the%20full%20log%20for%20why")
                continue
            if str(run) not in kept:
                yield Record(0, "result", f" run={run} outcome={outcome} ticks=0 before={before}"
                                          f" target={rung}{settings}")
            run, before = run + 1, rung

    def expanded(self) -> "Boot":
        """A digest has each update once, under a run that it may lack. Here each run has one."""
        if not self.is_digest:
            return self
        *body, end = self.records
        whole = [*body, *self._omitted_rungs(), end]
        runs = {record.fields.get("run") for record in whole if record.type == "result"}
        latest: dict[str | None, Record] = {}  # By revision.
        records = []
        for record in whole:
            fields = record.fields
            if record.type == "update":
                latest[fields.get("revision")] = record
                if fields.get("run") not in runs and "result" in self.omitted:
                    continue
            elif record.type == "result" and (update := latest.get(fields.get("target"))):
                old, new = (f" run={keys.get('run')} " for keys in (update.fields, fields))
                if old != new:
                    records.append(update._replace(body=update.body.replace(old, new, 1)))
            records.append(record)
        return replace(self, records=records, by_type=None)
