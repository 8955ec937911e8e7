"""What a step's module is given, and what it provides.

    a boot --parse--> its results --pool--> all boots' results --rows--> JSON and CSV
                                                  |               '--table--> text, Markdown, HTML
                                                  '--pictures--> SVG and PNG
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from ucbench.logs import Boot
from ucbench.report.cells import Row
from ucbench.report.document import Table

UNKNOWN = "-"

Fields = dict[str, str]


class Malformed(Exception):
    """A record has the right checksum but lacks a number that it must have."""


def number(fields: Fields, record_type: str, name: str) -> int:
    text = fields.get(name, "")
    if text.isascii() and text.isdigit() and len(text) <= 20 and int(text) < 1 << 64:
        return int(text)
    raise Malformed(f"a {record_type} record has no valid {name}")


def optional_number(fields: Fields, record_type: str, name: str) -> int | None:
    return number(fields, record_type, name) if name in fields else None


def decimal(fields: Fields, record_type: str, name: str) -> float:
    if re.fullmatch(r"[0-9]{1,20}(\.[0-9]{1,20})?", text := fields.get(name, "")):
        return float(text)
    raise Malformed(f"a {record_type} record has no valid {name}")


def revision_order(text: str) -> tuple[int, str]:
    """Sorts the kernel's hexadecimal numbers, and takes any other text too."""
    return len(text), text


def listed(revisions: Iterable[str]) -> str:
    """Hexadecimal numbers as a comma list, lowest first."""
    return ",".join(sorted(revisions, key=revision_order)) or UNKNOWN


class Machine(NamedTuple):
    """A type of machine. `virtual` names the hypervisor or emulator, and is empty on hardware."""

    product: str
    model: str
    signature: str
    platform: str
    packages: str
    cores: str
    threads: str
    virtual: str
    unit: str  # Of its times: "us", or "ticks" if the TSC rate is unknown.

    @staticmethod
    def of(boot: Boot) -> "Machine":
        fields = boot.first("machine")
        virtual = ""
        if boot.virtual:
            virtual = fields.get("emulator") or fields.get("hypervisor") or UNKNOWN
        return Machine(
            product=f"{fields.get('maker', '')} {fields.get('product', '')}".strip(),
            model=(fields.get("model") or fields.get("vendor") or "").strip(),
            signature=fields.get("signature", ""),
            platform=fields.get("platform", ""),
            packages=fields.get("packages", ""),
            cores=fields.get("cores", ""),
            threads=fields.get("threads", ""),
            virtual=virtual,
            unit="us" if boot.first("clock").get("hz", "").strip("0") else "ticks",
        )

    def __str__(self) -> str:
        if not self.signature:
            return "unknown machine"
        names = ", ".join(name for name in (self.product, self.model) if name)
        shape = f"{self.packages}P/{self.cores}C/{self.threads}T"
        suffix = f", virtual ({self.virtual})" if self.virtual else ""
        return f"{names} [{self.signature}/{self.platform}], {shape}{suffix}"

    @property
    def columns(self) -> Row:
        """The first columns of every row."""
        return {
            "machine": str(self),
            "signature": self.signature,
            "virtual": bool(self.virtual),
            "unit": self.unit,
        }


class Stage(NamedTuple):
    """One entry of `steps=`, and the revision that the machine ran at the time."""

    machine: Machine
    revision: str
    step: str

    @property
    def columns(self) -> Row:
        return {**self.machine.columns, "revision": self.revision, "step": self.step}


class Source:
    """One boot, as a parser gets it. `keep_cpus` asks for each CPU's times, to draw them."""

    def __init__(self, boot: Boot, keep_cpus: bool) -> None:
        self.boot, self.keep_cpus = boot, keep_cpus
        self.machine = Machine.of(boot)
        self.results: dict[str, Any] = {}  # Of the steps that come earlier in STEPS, by name.

    @cached_property
    def tick(self) -> float:
        """One TSC tick in the machine's unit."""
        if self.machine.unit == "ticks":
            return 1.0
        return 1e6 / number(self.boot.first("clock"), "clock", "hz")

    def staged(self, record_type: str) -> Iterator[tuple[Stage, Fields]]:
        """The records of a type that has a `step` key, each with its stage."""
        stated = {item.get("step"): item.get("revision") for item in self.boot.all("running")}
        for record in self.boot.each(record_type):
            step = record.fields.get("step", UNKNOWN)
            revision = stated.get(step) or self._inferred_revisions.get(step) or UNKNOWN
            yield Stage(self.machine, revision, step), record.fields

    @cached_property
    def _inferred_revisions(self) -> dict[str, str]:
        """For steps with no `running` record: what the run before read back, or the first found."""
        if self.boot.damage:
            return {}
        read: dict[tuple[str | None, str], set[str]] = defaultdict(set)
        # A baseline is loaded after the first steps, so run 0 does not show what they ran on.
        latest: tuple[str | None, str] = (UNKNOWN if self.boot.first("baseline") else "0", "before")
        sources: dict[str, tuple[str | None, str]] = {}
        for record in self.boot.records:
            fields = record.fields
            if record.type == "cpu":
                for name in fields.keys() & {"before", "after"}:
                    read[fields.get("run"), name].add(fields[name])
            elif record.type == "result":
                latest = fields.get("run"), "after"
            elif "step" in fields:
                sources.setdefault(fields["step"], latest)
        return {step: listed(read[source]) for step, source in sources.items()}


class Status(NamedTuple):
    """How a boot went, which decides whether its numbers count."""

    trusted: bool  # Its records are surely of one boot, with a known machine and clock.
    failed: bool
    ended: bool
    damaged: bool


def pool_passing(pooled: dict[Any, Any], results: Mapping[Any, Any], status: Status) -> None:
    """Keeps a list for each key, with a value from each boot that passed."""
    if status.trusted and not status.failed:
        for key, value in results.items():
            pooled.setdefault(key, []).append(value)


class Section(NamedTuple):
    """One table of the report. `table` lays out the rows of one machine type."""

    rows: Callable[[Any], Iterator[Row]]
    table: Callable[[list[Row]], Table]


class Picture(NamedTuple):
    """`draw` takes a matplotlib Figure. Import matplotlib only inside it: that takes a second."""

    kind: str
    title: str
    virtual: bool
    draw: Callable[[Any], None]


class Step(NamedTuple):
    name: str
    parse: Callable[[Source], Any]  # Raises Malformed rather than guess at a number.
    sections: dict[str, Section]  # By their names in JSON and for --table.
    plots: dict[str, Callable[..., Iterator[Picture]]] = {}  # By their names for --kind.
    pool: Callable[[dict[Any, Any], Any, Status], None] = pool_passing
    also_draws: tuple[str, ...] = ()  # Other steps, whose pooled results its plots get too.
