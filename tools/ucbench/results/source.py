"""One boot as the parsers get it: its machine, its clock, and the revision at each step."""

import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ucbench.log.boot import Boot, Fields

K = TypeVar("K")
T = TypeVar("T")

UNKNOWN = "-"

# A log of 0.1.0 does not say whether that loader was kexec.
_AFTER: dict[str | None, str] = {"linux": "a loader for Linux"}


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


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def middle(items: Iterable[T], key: Callable[[T], float]) -> T | None:
    """The item that has the lower median."""
    ordered = sorted(items, key=key)
    return ordered[(len(ordered) - 1) // 2] if ordered else None


def median_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


@dataclass(frozen=True, order=True, slots=True)
class Machine:
    """A type of machine. `virtual` names the hypervisor or emulator, and is empty on hardware."""

    product: str = ""
    model: str = ""
    signature: str = ""  # Empty if the log does not show the machine.
    platform: str = ""
    packages: str = ""
    cores: str = ""
    threads: str = ""
    virtual: str = ""
    unit: str = "us"  # Of its times: "us", or "ticks" if the TSC rate is unknown.
    after: str = ""  # What may have left its clocks and MSRs behind, if no reset came before us.
    is_snapshot: bool = False  # It was running Linux, and is never pooled with a boot.


@dataclass(frozen=True, slots=True)
class Stage:
    """One entry of `steps=`, and the revision that the machine ran at the time."""

    machine: Machine
    revision: str
    step: str


class Source:
    def __init__(self, boot: Boot) -> None:
        self.boot, begin, fields = boot, boot.first("begin"), boot.first("machine")
        host = fields.get("emulator") or fields.get("hypervisor") or UNKNOWN
        self.machine = Machine(
            f"{fields.get('maker', '')} {fields.get('product', '')}".strip(),
            (fields.get("model") or fields.get("vendor") or "").strip(),
            virtual=host if boot.virtual else "",
            after="kexec" if begin.get("kexec") == "yes" else _AFTER.get(begin.get("loader"), ""),
            is_snapshot=begin.get("loader") == "user",
            unit="us" if boot.first("clock").get("hz", "").strip("0") else "ticks",
            **{name: fields.get(name, "")
               for name in ("signature", "platform", "packages", "cores", "threads")},
        )

    @cached_property
    def tick(self) -> float:
        """One TSC tick in the machine's unit."""
        if self.machine.unit == "ticks":
            return 1.0
        return 1e6 / number(self.boot.first("clock"), "clock", "hz")

    def staged(self, record_type: str) -> Iterator[tuple[Stage, Fields]]:
        """The records of a type that has a `step` key, each with its stage."""
        for fields in (record.fields for record in self.boot.each(record_type)):
            yield self.stage(fields.get("step", UNKNOWN)), fields

    def stage(self, step: str) -> Stage:
        revision = self._stated_revisions.get(step) or self._inferred_revisions.get(step)
        return Stage(self.machine, revision or UNKNOWN, step)

    @cached_property
    def _stated_revisions(self) -> dict[str | None, str | None]:
        return {fields.get("step"): fields.get("revision") for fields in self.boot.all("running")}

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


@dataclass(frozen=True, slots=True)
class Status:
    """How a boot went, which decides whether its numbers count."""

    trusted: bool  # Its records are surely of one boot, with a known machine and clock.
    failed: bool  # It did not end with a pass.
    ended: bool
    damaged: bool  # It ended, but lost records.
