"""What the user asks of an update, and what they waive."""

import difflib
import re
from argparse import ArgumentTypeError
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from ucbench import library
from ucbench.errors import UsageError
from ucbench.results.subjects import Subject


@dataclass(frozen=True)
class Limits:
    budget: float | None = None  # In microseconds.
    modes: Collection[str] = ()  # Those that the budget applies to; all, if none is named.
    max_slowdown: float | None = None  # This and the next are fractions.
    max_regress: float | None = None
    has_fleet: bool = False
    allowed: Sequence[str] = ()

    def allows(self, what: str) -> bool:
        """`slower=pause` also covers pause@efficiency."""
        names = what.casefold(), what.casefold().partition("@")[0]
        return any(allowance.casefold() in names for allowance in self.allowed)


def allowance(text: str) -> str:
    """An argparse type."""
    if not re.fullmatch(r"not-live|(lost|slower)=\S+", text.strip()):
        raise ArgumentTypeError(f"{text!r} is none of not-live, lost=FEATURE and slower=PROBE")
    return text.strip()


def _in_logs(subjects: Iterable[Subject]) -> Iterator[str]:
    for subject in subjects:
        yield from (f"lost={name}" for name in subject.features("lost"))
        yield from (f"slower={name}" for name in subject.probes)
        yield from (f"slower={boots[0].family}" for boots in subject.probes.values())


def _in_kernel() -> Iterator[str]:
    yield from (f"lost={name}" for name in library.feature_names())
    for name in ("clock", *library.probe_names()):
        yield from (f"slower={name}{core}" for core in ("", "@efficiency"))


def check_allowances(allowed: Iterable[str], subjects: Iterable[Subject] = ()) -> None:
    """A typing mistake must not look like a waiver. Logs may be of a kernel with other names."""
    missing = {text.casefold(): text for text in allowed if text != "not-live"}
    known = {}
    names = chain(_in_logs(subjects), _in_kernel())
    while missing and (name := next(names, None)):
        known[name.casefold()] = name
        missing.pop(name.casefold(), None)
    for folded, text in missing.items():
        close = difflib.get_close_matches(folded, known, n=1, cutoff=0.8)
        hint = f": is it {known[close[0]]}?" if close else ""
        kind = "feature" if folded.startswith("lost=") else "probe"
        raise UsageError(f"--allow {text} names no {kind} that is known{hint}")
