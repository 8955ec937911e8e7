"""What an image needs to make each machine's jump: its own revision first, and then its update."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ucbench.fleet import planner
from ucbench.fleet.servers import ServerType
from ucbench.microcode.catalog import Catalog, Update

_MOST_NAMED = 20


class Needs:
    """`wanted` are revisions to pack besides the planned ones, if they fit a machine."""

    def __init__(self, fleet: Sequence[ServerType], catalog: Catalog, wanted: Collection[int],
                 force: bool) -> None:
        self._catalog, self._wanted, self._force = catalog, wanted, force
        self._starts: dict[int, dict[int, int]] = {}  # By signature and platform ID.
        self.updates: set[Update] = set()
        self.warnings: list[str] = []
        kinds: dict[ServerType, list[str]] = {}
        for server in fleet:
            kinds.setdefault(replace(server, name=""), []).append(server.name)
        # One CPU can have one baseline. The oldest makes the longest jump, so it comes first.
        for kind in sorted(kinds, key=lambda kind: kind.running or 0):
            names = ", ".join(kinds[kind][:_MOST_NAMED])
            if rest := kinds[kind][_MOST_NAMED:]:
                names += f" and {len(rest)} more like them"
            self.warnings += [f"{names}: {text}" for text in dict.fromkeys(self._add(kind))]

    def _add(self, kind: ServerType) -> Iterator[str]:
        """Yields what the image cannot do for it."""
        choices = [case.choice for case in planner.plan(kind, self._catalog, None, self._force)]
        doubts = [one.message for choice in choices for one in choice.findings
                  if one.code in ("virtual", "no-revision", "running-revision")]
        if doubts or kind.running is None:
            yield f"left out: {doubts[0]}"
            return
        starts = self._starts.setdefault(kind.signature, {})
        is_amd = any(choice.update and choice.update.vendor == "amd" for choice in choices)
        platforms = planner.PLATFORM_IDS if kind.platform is None or is_amd else [kind.platform]
        own = {starts.setdefault(platform, kind.running) for platform in platforms}
        if others := own - {kind.running}:
            yield (f"starts from {min(others):#x}, which another machine with its CPU runs, and "
                   f"not from its own {kind.running:#x}: build an image for it alone")
        fitting = [one for one in self._catalog.updates if one.fits(kind.signature, kind.platform)]
        self.updates |= {one for one in fitting if one.revision in own or (
            one.revision in self._wanted and one.revision > min(own))}
        self.updates |= {choice.update for choice in choices if choice.update}
        if not others and kind.running not in {one.revision for one in fitting}:
            yield (f"its revision, {kind.running:#x}, is in no file, so its boot fails unless its "
                   "firmware loads that one: add the release that has it to --ucode")
        for choice in choices:
            if choice.outcome in ("current", "no-match"):
                yield f"the files have no update for it that is newer than {kind.running:#x}"
            elif choice.outcome != "ready":
                yield from (one.message for one in choice.findings if one.severity != "note")

    @property
    def baseline(self) -> str:
        """The value of the kernel's option."""
        items = []
        for signature, starts in sorted(self._starts.items()):
            if len({starts.get(platform) for platform in planner.PLATFORM_IDS}) == 1:
                items.append(f"{signature:#x}:{starts[0]:#x}")
            else:
                items += [f"{signature:#x}/{platform}:{revision:#x}"
                          for platform, revision in sorted(starts.items())]
        return ",".join(items)
