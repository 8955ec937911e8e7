"""Subjects from a fleet: the jumps that its servers would make."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ucbench.fleet import cpu_values
from ucbench.fleet.planner import Case
from ucbench.fleet.servers import ServerType
from ucbench.log.reader import Problem
from ucbench.results.attempts import Attempt, Update
from ucbench.results.source import UNKNOWN, Machine, grouped, revision_order
from ucbench.results.subjects import Subject

_PLATFORM_IDS = tuple("01234567")


def _start(server: ServerType) -> Subject:
    machine = Machine(signature=hex(server.signature),
                      platform="" if server.platform is None else str(server.platform))
    return Subject(machine, UNKNOWN if server.running is None else hex(server.running))


def planned(server: ServerType, case: Case) -> Subject:
    """A plan is what a boot with mode=inspect would show."""
    subject, choice = _start(server), case.choice
    update, outcome = choice.update, choice.outcome
    target = hex(update.revision) if update else UNKNOWN
    updates = (Update(target, choice.live, hex(update.minimum)),) if update else ()
    causes = [Problem("", None, one.message) for one in choice.findings if one.severity != "note"]
    failed = outcome in ("refused", "no-match")
    return replace(
        subject, target=target,
        attempts=[Attempt(subject.before, target, outcome, failed, updates=updates)],
        failures=(causes or [Problem("", None, "no update fits")]) if failed else (),
        doubts=causes if outcome == "unknown" else (),
    )


def _is_of_type(machine: Machine, server: ServerType) -> bool:
    """A model or a guest is no evidence for hardware."""
    return bool(machine.virtual) == server.virtual and (
        server.platform is None or machine.platform not in _PLATFORM_IDS
        or machine.platform == str(server.platform))


def _newest(revisions: str) -> tuple[int, str]:
    return max(map(revision_order, revisions.split(",")))


def _is_current(server: ServerType, target: str) -> bool:
    """A revision that only looks newer is another CPU's or a guest's. The top byte never moves."""
    if server.running is None or target == UNKNOWN:
        return False
    lowest, own = _newest(hex(server.running & 0xFF000000)), _newest(hex(server.running))
    return own == _newest(target) or (
        lowest <= _newest(target) < own and cpu_values.suits(server.running, server.signature))


def with_fleet(subjects: Sequence[Subject], fleet: Iterable[ServerType]) -> Iterator[Subject]:
    """Gives the subjects their names in the fleet, and adds one for each jump that no boot made."""
    by_cpu = grouped(range(len(subjects)), lambda index: subjects[index].machine.signature)
    making: dict[int, list[str]] = {}
    alike: dict[int, list[str]] = {}
    for kind, servers in grouped(fleet, lambda server: replace(server, name="")).items():
        names, start = [server.name for server in servers], _start(kind)
        own = {index: subjects[index] for index in by_cpu.get(start.machine.signature, [])
               if _is_of_type(subjects[index].machine, kind)}
        target = max((_newest(one.target) for one in own.values()), default=(0, UNKNOWN))[1]
        covering = [index for index, one in own.items() if one.attempts and start.before != UNKNOWN
                    and start.before in one.before.split(",") and target in one.target.split(",")]
        for index in own:
            (making if index in covering else alike).setdefault(index, []).extend(names)
        if not covering and not _is_current(kind, target):
            yield replace(start, target=target, types=names, in_fleet=True)
    for index, subject in enumerate(subjects):
        names = making.get(index) or alike.get(index) or list(subject.types)
        yield replace(subject, types=list(dict.fromkeys(names)), in_fleet=index in making)
