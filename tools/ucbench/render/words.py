"""The names of machines, jumps and runs, and the words of a reason."""

import string
from collections.abc import Callable, Sequence
from typing import Any

from ucbench import units
from ucbench.decide.reasons import Reason
from ucbench.log.reader import Problem
from ucbench.results.probes import Change
from ucbench.results.runs import Key
from ucbench.results.source import UNKNOWN, Machine, grouped
from ucbench.results.subjects import Subject
from ucbench.terminal import count

VIRTUAL_NOTICE = "Virtual machine: these times are emulated or modelled, not a processor's."

_MOST_NAMES = 8
_MOST_OF_FAMILY = 3


def listing(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    more = len(names) - most
    *rest, last = [*names[:most], f"{more} more"] if more > 1 else names
    return f"{', '.join(rest)} and {last}" if rest else last


def first_of(first: str, total: int) -> str:
    return f"{first} (and {total - 1} more)" if total > 1 else first


def machine(machine: Machine) -> str:
    if not machine.signature:
        return "unknown machine"
    names = ", ".join(name for name in (machine.product, machine.model) if name)
    shape = f", {machine.packages}P/{machine.cores}C/{machine.threads}T" if machine.threads else ""
    virtual = f", virtual ({machine.virtual})" if machine.virtual else ""
    after = f", after {machine.after}" if machine.after else ""
    after += ", under Linux" if machine.is_snapshot else ""
    return f"{names} [{machine.signature}/{machine.platform}]{shape}{after}{virtual}"


def revisions(before: str, target: str) -> str:
    return before if target == UNKNOWN else f"{before} -> {target}"


def jump(subject: Subject) -> str:
    return revisions(subject.before, subject.target if subject.has_update else UNKNOWN)


def strategy(key: Key) -> str:
    """The mode, and each setting that is not at its default."""
    width = [("width", key.width)] if key.width else []
    state = [("state", key.state)] if key.state != "spin" else []
    settings = (f"{name}={value}" for name, value in (*width, *key.settings, *state))
    return " ".join([key.mode, *settings])


def problem(problem: Problem) -> str:
    place = problem.file + (f", boot {problem.boot}" if problem.boot else "")
    return f"{place}: {problem.message}" if place else problem.message


def _first(problems: Sequence[Problem]) -> str:
    return first_of(problem(problems[0]), len(set(problems))) if problems else "see its log"


def _change(one: Change) -> str:
    name = f"a cycle of the {one.name}" if one.record_type == "speed" else one.name
    return f"{name} is gone" if one.ratio is None else f"{name} takes {one.ratio:.2f} times as long"


def _family(own: Sequence[Change]) -> list[str]:
    """A few forms are named, and more are counted."""
    one, number = own[0], sum(change.count for change in own)
    if not one.family or number == len(own) <= _MOST_OF_FAMILY:
        return list(map(_change, own))
    share = f"all {number}" if number == one.family_size else f"{number} of {one.family_size}"
    forms = f"{share} {one.family}{one.suffix}"
    span = " to ".join({f"{change.ratio or 0:.1f}": None for change in (own[-1], one)})
    return [f"{forms} are gone" if one.ratio is None else f"{forms} take {span} times as long"]


def by_family(changes: Sequence[Change]) -> list[str]:
    """The worst is first."""
    families = grouped(sorted(changes, key=lambda one: -(one.ratio or 0)),
                       lambda one: (one.family or one.name, one.suffix, one.ratio is None))
    return [text for own in families.values() for text in _family(own)]


class _Formatter(string.Formatter):
    _FORMATS: dict[str, Callable[[Any], str]] = {
        "time": units.show, "percent": lambda share: f"{share * 100:g}%", "list": listing,
        "strategy": strategy, "first": _first,
        "changes": lambda changes: listing(by_family(changes)),
    }

    def format_field(self, value: Any, format_spec: str) -> str:
        """Any other word is a noun to count."""
        if format_spec in self._FORMATS:
            return self._FORMATS[format_spec](value)
        if len(format_spec) > 1 and format_spec.isalpha():
            return count(value, format_spec)
        return format(value, format_spec)


def message(reason: Reason) -> str:
    return _Formatter().vformat(reason.template, (), reason.values)
