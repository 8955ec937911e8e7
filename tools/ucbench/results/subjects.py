"""A subject is one jump on one machine type. It holds all the evidence that bears on it."""

import math
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ucbench.log.boot import GOOD_OUTCOMES
from ucbench.log.reader import Problem
from ucbench.results import attempts
from ucbench.results.attempts import Attempt, Update
from ucbench.results.comparison import Comparison
from ucbench.results.probes import Change
from ucbench.results.runs import FREEZES, Group, Jump
from ucbench.results.source import UNKNOWN, Machine, grouped, revision_order
from ucbench.results.values import Values

_Name = tuple[Machine, str, str, str]  # With the jump, and a folder if the machine is unknown.


def _upper_bound(failures: int, boots: int) -> float:
    """Clopper and Pearson's: the rate at which so few failures would come one time in twenty."""
    ways = [math.lgamma(boots + 1) - math.lgamma(count + 1) - math.lgamma(boots - count + 1)
            for count in range(failures + 1)]
    low, high = 0.0, 1.0
    while high - low > 1e-7:
        rate = (low + high) / 2
        chance = sum(math.exp(way + count * math.log(rate) + (boots - count) * math.log1p(-rate))
                     for count, way in enumerate(ways))
        low, high = (rate, high) if chance > 0.05 else (low, rate)
    return high


@dataclass(frozen=True, slots=True)
class Subject:
    machine: Machine
    before: str = UNKNOWN
    target: str = UNKNOWN
    types: Sequence[str] = ()  # The user's names for it: the fleet's, or its campaigns' folders.
    attempts: Sequence[Attempt] = ()
    groups: Sequence[Group] = ()  # Of its upgrades and reloads.
    failures: Sequence[Problem] = ()  # A boot failed, or went silent in a load.
    doubts: Sequence[Problem] = ()  # A boot is damaged, missing, or not the one that was asked for.
    other_failures: int = 0  # Boots among those that show no update.
    comparisons: Sequence[Comparison] = ()  # With an older release, in `compare`.
    in_old: Collection[str] = ()  # Whether that has a "freeze" or a "speed" of this machine type.
    in_fleet: bool = False  # Servers of the fleet would make this very jump.
    values: Sequence[Values] = ()  # Of each boot that ran the forms.
    busy: Sequence[str] = ()  # Of two snapshots, those whose host was too busy to measure.
    settings: Sequence[tuple[str, str, str]] = ()  # What else differs between them: old and new.

    @property
    def jump(self) -> Jump:
        return self.machine, self.before, self.target

    @property
    def outcome(self) -> str:
        return min((one.outcome for one in self.attempts), key=attempts.rank, default="unknown")

    @property
    def worst(self) -> list[Attempt]:
        outcome = self.outcome
        return [one for one in self.attempts if one.outcome == outcome]

    @property
    def has_update(self) -> bool:
        """If the CPUs are current, the target is only the best that the files hold."""
        return self.outcome != "current" and self.target != UNKNOWN

    @property
    def updates(self) -> list[Update]:
        """The kernel judges `live` only for an update that it would write."""
        judged = [one for one in self.attempts if one.outcome != "current" and one.updates]
        return list({update: None for one in judged or self.attempts for update in one.updates})

    @property
    def live_answers(self) -> set[str]:
        return {update.live for update in self.updates} | {
            "unknown" for one in self.attempts if "update" in one.omitted}

    @property
    def live(self) -> str:
        answers = self.live_answers
        if "no" in answers or self.features("lost"):
            return "no"
        return "yes" if answers == {"yes"} else "unknown"

    @property
    def needs(self) -> str | None:
        """The minimum revision for a live load, if the machine runs less."""
        lowest = min(map(revision_order, self.before.split(",")))
        unmet = [one.minimum for one in self.updates if self.has_update and self.before != UNKNOWN
                 and one.live == "no" and revision_order(one.minimum) > lowest]
        return max(unmet, key=revision_order) if unmet else None

    @property
    def failure_rate(self) -> tuple[int, int, float]:
        """The boots that show how a load ends, the failures, and their upper 95% bound."""
        ends = [one.failed for one in self.attempts
                if one.loaded and (one.failed or one.outcome in GOOD_OUTCOMES)
                and not self.machine.is_snapshot]
        return len(ends), sum(ends), _upper_bound(sum(ends), len(ends))

    def features(self, change: str) -> list[str]:
        return sorted({name for one in self.attempts for way, name in one.features
                       if way == change})

    @property
    def probes(self) -> dict[str, list[Change]]:
        """By name, with the clock among them: what each boot saw across this jump."""
        return grouped((change for one in self.attempts for change in one.probes),
                       lambda change: change.name)


@dataclass(frozen=True, slots=True)
class Evidence:
    """What one boot brings."""

    machine: Machine
    attempts: Sequence[Attempt]
    failures: Sequence[Problem]
    doubts: Sequence[Problem]
    campaigns: Sequence[str]
    values: Sequence[Values] = ()


@dataclass
class _Pile:
    attempts: list[Attempt] = field(default_factory=list)
    failures: list[Problem] = field(default_factory=list)
    doubts: list[Problem] = field(default_factory=list)
    campaigns: set[str] = field(default_factory=set)
    strays: int = 0
    values: list[Values] = field(default_factory=list)


def gather(
    boots: Sequence[Evidence], groups: Sequence[Group], campaigns: Mapping[str, list[Problem]]
) -> Iterator[Subject]:
    """`campaigns` has what each folder lacks. A machine with no jump gets a subject without one."""
    named = [((boot.machine, one.before, one.target, ""), one, boot)
             for boot in boots for one in boot.attempts]
    upgrades = {name for name, _, _ in named if name[1] not in (UNKNOWN, name[2])}
    by_target = grouped(upgrades, lambda name: (name[0], name[2]))
    piles: dict[_Name, _Pile] = defaultdict(_Pile)
    for name, attempt, boot in named:
        owners = [name]
        if attempt.before == UNKNOWN:  # It counts against every upgrade to its target.
            owners = by_target.get((boot.machine, attempt.target), owners)
        for pile in (piles[owner] for owner in owners):
            pile.attempts.append(attempt)
            pile.values += (one.of(attempt) for one in boot.values)
            if attempt.failed:
                pile.failures += boot.failures or boot.doubts
            pile.doubts += boot.doubts
            pile.campaigns.update(boot.campaigns)
    of_machine = grouped(piles, lambda name: name[0])
    of_campaign: dict[str, list[_Name]] = defaultdict(list)
    for name, pile in piles.items():
        for folder in pile.campaigns:
            of_campaign[folder].append(name)

    # A boot with no jump belongs to its campaign's. Outside one, it may be any of its machine's.
    for boot in sorted((boot for boot in boots if not boot.attempts),
                       key=lambda boot: not boot.machine.signature):
        folder, is_known = next(iter(boot.campaigns), ""), bool(boot.machine.signature)
        own = of_campaign.get(folder, [])
        others = [] if own else of_machine.get(boot.machine, [])
        if not own and not others and (is_known or folder):
            own = [(boot.machine, UNKNOWN, UNKNOWN, "" if is_known else folder)]
            if folder:
                of_campaign[folder] = own
        for name in (*own, *others):
            pile = piles[name]
            (pile.failures if own else pile.doubts).extend(boot.failures)
            pile.doubts += boot.doubts
            pile.campaigns.update(boot.campaigns)
            pile.values += (one for one in boot.values if one.wrong or not one.is_whole)
            pile.strays += bool(boot.failures or boot.doubts)
    for folder, problems in campaigns.items():
        if problems:
            for name in of_campaign[folder] or [(Machine(), UNKNOWN, UNKNOWN, folder)]:
                piles[name].doubts += problems
                piles[name].campaigns.add(folder)

    timed = grouped((group for group in groups if group.key.kind in FREEZES),
                    lambda group: group.key.jump)
    for name, pile in sorted(piles.items(), key=lambda item: item[0]):
        types = sorted({os.path.basename(os.path.abspath(folder.rstrip(":")))
                        for folder in pile.campaigns})
        yield Subject(*name[:3], types, pile.attempts, timed.get(name[:3], ()), pile.failures,
                      pile.doubts, pile.strays, values=pile.values)
