"""Says in a sentence why a freeze is what it is, and what a ramp lets us estimate."""

from collections import Counter
from collections.abc import Iterator

from ucbench import units
from ucbench.render import words
from ucbench.results import excess
from ucbench.results.runs import Group
from ucbench.results.source import middle
from ucbench.results.subjects import Subject


def _largest(load: float, parts: dict[str, float], unit: str, alone: bool = True) -> str:
    name = max(parts, key=lambda name: parts[name])
    rest = f"{name} adds {units.show(parts[name], unit)}" if parts[name] >= load / 50 else (
        "nothing else adds 2% to it")
    return f"{'one' if alone else 'the median'} load takes {units.show(load, unit)}, and {rest}."


def _measured(group: Group, load_alone: float | None) -> Iterator[str]:
    if found := middle(excess.of_group(group, load_alone), lambda one: one[0].freeze):
        run, cores = found
        # With no core that stands out, the slowest is only the last in a queue.
        own = run.straggler if cores.straggler else 0
        parts = {"stopping the CPUs": run.stop, "flushing": run.flush, "a straggler": own,
                 "loading together": (run.overlap or 0) + run.straggler - own,
                 "the siblings' part": run.siblings, "taking turns": run.turns,
                 "the release": run.release - run.turns}
        unit, alone = group.key.machine.unit, run.overlap is not None and run.load <= run.freeze
        yield (f"{words.strategy(group.key)}, {units.show(run.freeze, unit)}: "
               + _largest(run.load if alone else cores.median, parts, unit, alone))


def _estimated(group: Group) -> Iterator[str]:
    found, unit = excess.estimate([group]), group.key.machine.unit
    if not found or not found.parallel:
        need = "three cores, which all load" if group.runs[0].cores else "every CPU's record"
        yield f"The ramp has no curve: it takes {need}."
        return
    parts = {"loading together": found.together, "a straggler": found.straggler}
    yield (f"Estimates from {words.strategy(group.key)}: serial {units.show(found.serial, unit)}, "
           f"parallel {units.show(found.parallel, unit)}: "
           + _largest(excess.loads_alone([group]).get(group.key, 0), parts, unit))


def stragglers(subject: Subject) -> tuple[Counter[tuple[int, int]], int]:
    """The boots in which each core stood out, and those that were looked at."""
    boots = [found for group in subject.groups for runs in group.timed
             if (found := {run.cores.straggler for run in runs if run.cores})]
    return Counter(place for found in boots for place in found if place), len(boots)


def sentences(subject: Subject, briefly: bool = False) -> Iterator[str]:
    """Briefly, only the fastest mode is explained."""
    timed = sorted((one for one in subject.groups if one.timed), key=lambda one: max(one.times))
    measured = [group for group in timed if not group.key.is_ramp]
    alone = excess.loads_alone(subject.groups)
    for group in measured[:1] if briefly else measured:
        yield from _measured(group, alone.get(group.key))
    for group in (group for group in timed if group.key.is_ramp):
        yield from _estimated(group)
    places, boots = stragglers(subject)
    for (package, core), times in places.most_common(1):
        if times < boots:
            where = f"{times} of {boots} boots: it is not the same core in every boot"
        else:
            where = "the only boot" if boots == 1 else f"all {boots} boots"
        yield f"The straggler is package {package} core {core}, in {where}."
