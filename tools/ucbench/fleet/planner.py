"""Decides what a server type would load, with the cases that an unknown platform ID leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ucbench.fleet import cpu_values
from ucbench.fleet.hosts import PLATFORM_FILE
from ucbench.fleet.servers import ServerType
from ucbench.microcode.catalog import Catalog, Choice, Finding

PLATFORM_IDS = range(8)
_HIGHEST_REVISION = 0x7FFFFFFF
_INVENTED_REVISIONS = (1, 0x1000065, 0xFFFFFFFF)  # What hypervisors tell their guests.


@dataclass
class Case:
    platforms: list[int]  # The IDs for which it holds, if the server's is unknown.
    choice: Choice
    old: Choice | None  # from the release that it is compared with

    @property
    def changed(self) -> bool:
        return not self.old or _gist(self.old) != _gist(self.choice)


def _gist(choice: Choice) -> object:
    return choice.outcome, choice.update and (choice.update.revision, choice.live)


def _vendors(server: ServerType) -> tuple[str, ...]:
    """The likelier first. Both vendors have used signatures whose base family is 0xF."""
    if server.vendor:
        return (server.vendor,)
    if server.signature >> 8 & 0xF != 0xF:
        return ("intel",)
    if server.platform is None:
        return ("amd",)
    return ("amd", "intel") if server.signature >> 20 else ("intel", "amd")


def _runs_foreign_revision(server: ServerType, choice: Choice) -> bool:
    """Such as another row's, or a guest's."""
    running, update = server.running, choice.update
    if not running or not update:  # 0 means that no update is loaded.
        return False
    if server.virtual and running in _INVENTED_REVISIONS:
        return True
    # Intel's pre-production revisions have the top bit set, and follow no pattern.
    if update.vendor == "intel" and (running | update.revision) >> 31:
        return running == 0xFFFFFFFF
    # Both vendors keep the top byte from one revision to the next.
    return running >> 24 != update.revision >> 24 or not cpu_values.suits(running, server.signature)


def _choose(catalog: Catalog, server: ServerType, platform: int, force: bool) -> Choice:
    # Nothing is an upgrade from the highest revision, so no guard hides the best that fits.
    running = _HIGHEST_REVISION if server.running is None else server.running
    choices = [
        catalog.choose(vendor, server.signature, platform, running, server.cache_per_core, force)
        for vendor in _vendors(server)
    ]
    choice = next((choice for choice in choices if choice.update), choices[0])
    if server.running is None:
        message = ("the running revision is missing, so the outcome cannot be told: "
                   "give the host's /proc/cpuinfo")
        outcome = "unknown" if choice.update else "no-match"
        choice = Choice(outcome, choice.update, "unknown",
                        [Finding("warning", "no-revision", message)])
    elif _runs_foreign_revision(server, choice):
        message = (f"the running revision {server.running:#x} does not look like one for CPU "
                   f"{server.signature:#x}, so the outcome cannot be told: check the row")
        choice.outcome, choice.live = "unknown", "unknown"
        choice.findings.append(Finding("warning", "running-revision", message))
    if server.virtual:
        message = ("this is a virtual machine: it loads no microcode, and its CPU and revision "
                   "may be invented. Plan for its host")
        choice.findings.append(Finding("warning", "virtual", message))
    return choice


def listed(platforms: Sequence[int]) -> str:
    return ",".join(map(str, platforms))


def _for_unknown_platform(each: list[Case]) -> list[Case]:
    """An ID that no update names is no case of its own, but the server may have it."""
    alike: dict[object, Case] = {}
    unmatched = []
    for platform, case in enumerate(each):
        if case.choice.update or case.old and case.old.update:
            codes = tuple(finding.code for finding in case.choice.findings)
            key = _gist(case.choice), codes, case.old and _gist(case.old)
            alike.setdefault(key, case).platforms.append(platform)
        else:
            unmatched.append(platform)
    cases = list(alike.values()) or [replace(each[0], platforms=unmatched)]
    if len(cases) > 1 or alike and unmatched:
        message = "the platform ID is unknown, and "
        message += "it decides the row" if cases[1:] else f"{listed(cases[0].platforms)} plan alike"
        message += f"; no update fits {listed(unmatched)}" if unmatched else ""
        message += f". Read it from {PLATFORM_FILE}, where 0x1 means 0 and 0x80 means 7"
        finding = Finding("warning", "platform-unknown", message)
        for case in cases:
            case.choice.findings.append(finding)
            for choice in filter(None, (case.choice, case.old)):
                if unmatched and choice.outcome in ("ready", "current"):
                    choice.outcome = "unknown"
    return cases


def plan(server: ServerType, catalog: Catalog, old: Catalog | None, force: bool) -> list[Case]:
    """One case, or several if the answer depends on a platform ID that is unknown."""

    def case(platform: int) -> Case:
        return Case([], _choose(catalog, server, platform, force),
                    _choose(old, server, platform, force) if old else None)

    if server.platform is None and _vendors(server) == ("intel",):
        return _for_unknown_platform([case(platform) for platform in PLATFORM_IDS])
    return [case(server.platform or 0)]
